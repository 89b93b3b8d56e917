// Runs each sample over dtypes, layouts, sizes and special values, and compares it with eager.
// docs/operators.md lists the environment variables that select samples and deepen the run.
#include <ATen/ATen.h>
#include <wick/wick.h>

#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <typeinfo>

#include "ir/tolerance.h"
#include "operator_cases.h"

namespace wick::test {
namespace {

/// The only reasons for which wick may leave to LibTorch what eager accepts without a warning.
constexpr std::array kAllowedDeclines{
    "elements of the tensor that it writes may overlap",
    "a number is outside the range of the dtype",
    "nothing is left of the tensor",
    "a window may hold nothing but padding",
    "it interpolates integers",
    "it sums booleans as booleans",
    "the tensor has no dimensions",
    "it accumulates in a narrow dtype",
    "it averages integers",
    "it is not compiled in float16 or bfloat16",
    "eager's kernel is at fault for this layout",
    "some of eager's kernels refuse an index of int32",
    "the order of its writes depends on the layout",
    "it has three dimensions, and its channels are last",
    "it is not compiled in float64",
    "eager's rounding of it depends on the layout",
    "adaptive_avg_pool2d: the tensor has the wrong number of dimensions",
};

constexpr int kMoreCasesInOneDtype = 5;

std::string environment(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

struct Outcome {
  Tensors tensors;    // The results, and then the operands.
  std::string error;  // The type of the exception.
  bool warned = false;
};

template <class F>
Outcome outcome_of(const F& function, const Tensors& operands) {
  struct Listener : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override { heard = true; }
    bool heard = false;
  } listener;
  const c10::WarningUtils::WarningHandlerGuard listening(&listener);
  const c10::WarningUtils::WarnAlways always;
  Outcome outcome;
  try {
    outcome.tensors = function(operands);
    std::ranges::copy_if(operands, std::back_inserter(outcome.tensors), &at::Tensor::defined);
  } catch (const std::exception& error) {
    outcome.error = c10::demangle(typeid(error).name());
  }
  outcome.warned = listener.heard;
  return outcome;
}

template <class T>
std::vector<T> elements_of(const at::Tensor& tensor) {
  const at::Tensor flat = tensor.to(c10::CppTypeToScalarType<T>::value).contiguous();
  return {flat.const_data_ptr<T>(), flat.const_data_ptr<T>() + flat.numel()};
}

struct Allowance {
  double relative = 0;
  double absolute = 0;
};

Allowance allowance_of(Match match, at::ScalarType dtype, const std::vector<double>& expected) {
  if (match <= Match::Value) return {};
  // The halves are computed in f32, and so differ only where that tips a rounding.
  const auto stored = static_cast<Dtype>(dtype);
  const Tolerance own = tolerance_of(stored);
  const double relative = is_half(stored) ? own.rounding : 0;
  const double wide = tolerance_of(arithmetic_type(stored)).rounding;
  const double least_normal = own.least_normal * (stored == Dtype::F16 ? own.rounding : 1);  // Halves are not flushed.
  if (match == Match::Ulps) return {relative + 6 * wide, least_normal};
  if (match == Match::Formula) return {relative + 6 * wide, least_normal + 16 * wide};
  if (match == Match::Shares) return {relative + 32 * wide, least_normal};
  double largest = 6;  // That of the operands.
  for (const double value : expected) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  if (match == Match::Combined) return {relative, 64 * wide * largest};
  return {0, (2 * relative + 64 * wide) * largest};
}

bool is_close(double actual, double expected, Match match, Allowance allowance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == expected) return match != Match::Bits || std::signbit(actual) == std::signbit(expected);
  return std::isfinite(expected) &&
         std::abs(actual - expected) <= allowance.relative * std::abs(expected) + allowance.absolute;
}

/// Names the first element that differs, with the operands' elements there if they broadcast to it.
template <class T, class Agree>
std::string first_difference(const at::Tensor& actual, const std::vector<T>& expected, const Tensors& operands,
                             const Agree& agree) {
  const std::vector<T> got = elements_of<T>(actual);
  const auto [bad, wanted] = std::ranges::mismatch(got, expected, agree);
  if (bad == got.end()) return "";
  const int64_t place = bad - got.begin();
  std::ostringstream text;
  text << std::setprecision(17) << "element " << place << " is " << *bad << ", not " << *wanted;
  for (const at::Tensor& operand : operands) {
    if (operand.defined() && at::is_expandable_to(operand.sizes(), actual.sizes()))
      text << ", from " << elements_of<double>(operand.expand_as(actual))[place];
  }
  return text.str();
}

std::string value_difference(const at::Tensor& actual, const at::Tensor& expected, Match match,
                             const Tensors& operands) {
  if (!expected.is_floating_point())
    return first_difference(actual, elements_of<int64_t>(expected), operands, std::equal_to{});
  const std::vector<double> wanted = elements_of<double>(expected);
  const Allowance allowance = allowance_of(match, expected.scalar_type(), wanted);
  return first_difference(actual, wanted, operands,
                          [&](double a, double b) { return is_close(a, b, match, allowance); });
}

std::string layout_of(const Tensors& tensors, size_t which) {
  const at::Tensor& tensor = tensors[which];
  const auto alias = std::ranges::find_if(tensors, [&](const at::Tensor& other) { return other.is_alias_of(tensor); });
  return c10::str(tensor.scalar_type(), tensor.sizes(), tensor.strides(), "+", tensor.storage_offset(), " in storage ",
                  alias - tensors.begin());
}

std::string outcome_difference(const Outcome& actual, const Outcome& expected, Match match, const Tensors& operands) {
  if (actual.error != expected.error) return "threw '" + actual.error + "', not '" + expected.error + "'";
  if (actual.tensors.size() != expected.tensors.size()) return "the number of results differs";
  for (size_t i = 0; i < actual.tensors.size(); ++i) {
    const std::string got = layout_of(actual.tensors, i);
    const std::string wanted = layout_of(expected.tensors, i);
    const std::string text = got == wanted ? value_difference(actual.tensors[i], expected.tensors[i], match, operands)
                                           : c10::str("got ", got, ", not ", wanted);
    if (!text.empty()) return c10::str("tensor ", i, ": ", text);
  }
  return "";
}

/// A sample as one function. If `copies_operands`, the operator meets pending tensors, and not arguments.
struct Program {
  Tensors operator()(Tensors t) const {
    for (at::Tensor& tensor : t) {
      if (copies_operands && tensor.defined()) tensor = tensor.clone();
    }
    Operands operands{t[0], t[1], t[2], t[3], t[4], t[5], t[6]};
    return sample->function(operands);
  }

  const Sample* sample;
  bool copies_operands;
};

/// Why the calls so far were not wholly compiled, unless that is allowed.
std::string what_was_not_compiled(const Compiled<Program>& fast, bool may_use_reference) {
  static const bool has_kernels = generates_code();
  const Stats stats = fast.stats();
  if (stats.reference_runs > 0 && has_kernels && !may_use_reference)
    return c10::str("it ran on the reference backend: ", fast.explain());
  if (stats.fallback_ops == 0 && stats.graph_breaks == 0) return "";
  const Report report = fast.explain();
  if (!report.breaks.empty()) return "graph break: " + report.breaks[0].what;
  for (const Event& event : report.fallbacks) {
    const auto explains = [&](std::string_view reason) { return event.what.find(reason) != std::string::npos; };
    if (std::ranges::none_of(kAllowedDeclines, explains)) return "fallback: " + event.what;
  }
  return "";
}

class Trial {
 public:
  Trial(const Family& family, const Sample& sample) : family_(family), sample_(sample) {}

  void run(at::ScalarType dtype, int wanted) {
    constexpr int kDrawsPerCase = 6;
    int accepted = 0;
    for (int draw = 0, rejected = 0; draw < wanted * kDrawsPerCase && accepted < wanted && !has_failed_; ++draw) {
      Case drawn = draw_case(dtype, random_);
      if (draw == 0) drawn = {dtype, {4, 67}, true, true, drawn.seed};
      const bool is_accepted = run(drawn, rejected < wanted);
      ++(is_accepted ? accepted : rejected);
    }
    accepted_ += accepted;
    has_failed_ = false;
  }

  [[nodiscard]] int accepted() const { return accepted_; }

 private:
  /// Returns whether eager accepts the case.
  bool run(Case drawn, bool checks_errors) {
    const Program program{&sample_, random_() % 4 == 0};
    const bool is_symbolic = random_() % 3 == 0;
    const Outcome expected = outcome_of(program, make_operands(sample_, drawn));
    if (!expected.error.empty() && !checks_errors) return false;
    const auto fast = wick::compile(program, {.dynamic = is_symbolic ? Dynamic::Always : Dynamic::Auto});
    const std::string mode = c10::str(is_symbolic ? "symbolic " : "", program.copies_operands ? "pending " : "");
    if (check(fast, drawn, expected, mode) && is_symbolic) {
      for (int64_t& size : drawn.sizes) size += size > 1 ? static_cast<int64_t>(random_() % 5) : 0;
      check(fast, drawn, outcome_of(program, make_operands(sample_, drawn)), mode + "resized ");
    }
    return expected.error.empty();
  }

  /// Returns whether the case was compiled, and matched.
  bool check(const Compiled<Program>& fast, const Case& drawn, const Outcome& expected, const std::string& mode) {
    const Tensors operands = make_operands(sample_, drawn);
    std::string fault =
        outcome_difference(outcome_of(fast, make_operands(sample_, drawn)), expected, sample_.match, operands);
    const bool must_compile = expected.error.empty() && !expected.warned && c10::multiply_integers(drawn.sizes) > 0;
    if (fault.empty() && must_compile)
      fault = what_was_not_compiled(fast, family_.has_products && drawn.has_special_values);
    if (fault.empty()) return must_compile;
    FAIL_CHECK(sample_.text << " | " << fault << " | " << mode << describe(operands));
    has_failed_ = true;
    return false;
  }

  const Family& family_;
  const Sample& sample_;
  std::mt19937 random_{std::accumulate(sample_.text.begin(), sample_.text.end(), 0U)};
  int accepted_ = 0;
  bool has_failed_ = false;
};

std::string documented_row(const Family& family) {
  std::string row = c10::str("| ", family.name, " |");
  std::string_view last;
  for (const Sample& sample : family.samples) {
    if (sample.name != last) row += c10::str(last.empty() ? " `" : ", `", sample.name, "`");
    last = sample.name;
  }
  return row + " |";
}

}  // namespace

TEST_CASE("every operator is compiled, and matches eager", "[operators]") {
  const c10::InferenceMode inference;
  const std::string only = environment("WICK_SAMPLE", "");
  const int cases = std::stoi(environment("WICK_SAMPLE_CASES", "3"));
  for (const Family& family : operator_families()) {
    for (const Sample& sample : family.samples) {
      if (!only.empty() && only != family.name && only != sample.name && only != sample.text) continue;
      Trial trial(family, sample);
      if (family.has_products) {
        trial.run(at::kFloat, kMoreCasesInOneDtype * cases);
      } else {
        for (const at::ScalarType dtype : kDtypes) trial.run(dtype, cases);
      }
      INFO(sample.text);
      CHECK(trial.accepted() > 0);
    }
  }
}

TEST_CASE("fmod is exact however far apart its operands are", "[operators]") {
  if (!generates_code()) SKIP("the reference backend has eager's NaN where the quotient overflows");
  std::mt19937 random(1);
  std::vector<int32_t> bits(200'000);
  std::ranges::generate(bits, [&] { return static_cast<int32_t>(random()); });
  const Tensors operands = at::tensor(bits).view(at::kFloat).chunk(2);
  const auto fast = wick::compile([](const Tensors& t) { return t[0].fmod(t[1]); });
  const at::Tensor exact = operands[0].to(at::kDouble).fmod(operands[1].to(at::kDouble));
  CHECK(value_difference(fast(operands), exact, Match::Bits, operands).empty());
}

TEST_CASE("docs/operators.md lists the operators that are tested", "[operators]") {
  std::ostringstream page;
  page << std::ifstream(WICK_OPERATORS_PAGE).rdbuf();
  for (const Family& family : operator_families()) {
    const std::string row = documented_row(family);
    INFO("The page should have this row:\n" << row);
    CHECK(page.str().find(row) != std::string::npos);
  }
}

}  // namespace wick::test
