#include "trial.h"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/Type.h>
#include <wick/wick.h>

#include <cmath>
#include <deque>
#include <iostream>
#include <sstream>

#include "bounds.h"
#include "builder.h"
#include "guarded_allocator.h"

namespace wick::fuzz {
namespace {

using at::Tensor;
using Exceptions = std::vector<std::string>;

std::string type_of(const std::exception& error) { return c10::demangle(typeid(error).name()); }

bool has_alias(const Tensors& tensors, const Tensor& tensor) {
  return std::ranges::any_of(tensors, [&](const Tensor& each) { return each.is_alias_of(tensor); });
}

class Eager final : public Oracle {
 public:
  void add(const Input& input) override {
    frame_.add(input);
    if (input.requires_grad || input.weight != 0) unwatched_.push_back(frame_[input.value.id]);
  }

  Verdict run(Statement& statement) override {
    last_error_.clear();
    if (statement.is_write || statement.op.ends_with('_')) changed_.push_back(frame_[statement.subject().id]);
    return statement.is_write ? write(statement) : compute(statement);
  }

  [[nodiscard]] Value describe(Id id) const override {
    return {.id = id, .dtype = from_torch(frame_[id].scalar_type()), .sizes = frame_[id].sizes().vec()};
  }
  [[nodiscard]] bool has_zero(Id id) const override { return frame_[id].eq(0).any().item<bool>(); }

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] const Bounds& bounds() const { return bounds_; }

  [[nodiscard]] bool may_have_changed(Id id) const { return has_alias(changed_, frame_[id]); }

  /// Those that the script catches, and then the one that ends it.
  [[nodiscard]] Exceptions exceptions(const Script& script) const {
    Exceptions all = caught_;
    if (script.throws) all.push_back(last_error_);
    return all;
  }

 private:
  std::optional<Tensors> attempt(const Statement& statement) {
    try {
      return frame_.evaluate(statement);
    } catch (const c10::Error& error) {
      last_error_ = type_of(error);
    } catch (const std::runtime_error& error) {
      last_error_ = type_of(error);
    }
    return {};
  }

  Verdict compute(Statement& statement) {
    const std::optional<Tensors> results = attempt(statement);
    if (!results) return statement.op.ends_with('_') ? caught() : Verdict::Threw;
    if (!bounds_.is_defined(statement, *results)) return Verdict::Unsound;
    bounds_.record(statement, *results);
    frame_.name(statement, *results);
    if (statement.is_untraced) unwatched_.insert(unwatched_.end(), results->begin(), results->end());
    statement.result_count = static_cast<int>(results->size());
    return Verdict::Ran;
  }

  Verdict write(const Statement& statement) {
    const Tensor& target = frame_[statement.subject().id];
    if (!bounds_.can_write(statement)) return Verdict::Unsound;
    if (statement.action == Action::Poke) return poke(statement, target);
    // Outside InferenceMode, eager writes to an inference tensor and only then throws.
    const bool must_be_exact = target.is_inference() && !c10::InferenceMode::is_enabled();
    if (!statement.functional.empty()) return write_pointwise(statement, target, must_be_exact);
    if (!bounds_.is_defined(statement, {target})) return Verdict::Unsound;
    if (must_be_exact && bounds_.derive(statement, target).defined()) return Verdict::Unsound;
    if (!attempt(statement)) return caught();
    bounds_.record_moving_write(statement);
    return Verdict::Ran;
  }

  Verdict write_pointwise(const Statement& statement, const Tensor& target, bool must_be_exact) {
    const std::optional<Tensors> results = [&] {
      // With grad mode on, this look ahead would bring a view's history up to date, and so change what the write does.
      const c10::NoGradGuard no_grad;
      return attempt({.op = statement.functional, .arguments = statement.arguments});
    }();
    if (!results || !bounds_.is_defined(statement, *results)) return Verdict::Unsound;
    const Tensor& result = results->front();
    if (result.sizes() != target.sizes() || !c10::canCast(result.scalar_type(), target.scalar_type())) {
      return Verdict::Unsound;
    }
    const Tensor bound = bounds_.derive(statement, result);
    if (must_be_exact && bound.defined()) return Verdict::Unsound;
    if (!attempt(statement)) return caught();
    bounds_.assign(target, bound, result.scalar_type());
    return Verdict::Ran;
  }

  /// Users must not write through a pointer into a parameter, or one taken before wick saw the tensor.
  Verdict poke(const Statement& statement, const Tensor& target) {
    if (has_alias(unwatched_, target)) return Verdict::Unsound;
    frame_.evaluate(statement);
    return Verdict::Ran;
  }

  Verdict caught() {
    caught_.push_back(last_error_);
    return Verdict::ThrewAfterStart;
  }

  Frame frame_;
  Bounds bounds_{frame_};
  Tensors unwatched_;  // Parameters, and what wick::eager made.
  Tensors changed_;
  Exceptions caught_;
  std::string last_error_;
};

/// One call of a program, as eager ran it.
struct Rehearsal {
  Rehearsal(const Program& program, const Call& call) : script(Builder(program, call, eager).build()) {}

  Eager eager;
  Script script;
  std::map<Id, Tensor> weights;  // Those for wick.
};

/// Calls share a weight until one changes it, since eager starts each from the first values.
Tensors make_weights(std::deque<Rehearsal>& rehearsals) {
  Tensors all;
  std::map<uint64_t, Tensor> unchanged;
  for (Rehearsal& call : rehearsals) {
    for (const Input& input : call.script.inputs) {
      if (input.weight == 0) continue;
      Tensor& weight = unchanged[input.weight];
      if (!weight.defined()) weight = all.emplace_back(make_tensor(input));
      call.weights[input.value.id] = weight;
      if (call.eager.may_have_changed(input.value.id)) weight.reset();
    }
  }
  return all;
}

/// What a call leaves behind: its arguments, and then its results unless it threw.
struct Outcome {
  std::vector<Id> ids;
  Tensors tensors;
  Exceptions exceptions;
  std::string message;  // Of the exception that ended it.
};

void execute(const Statement& statement, Frame& frame, Exceptions& caught) {
  const auto run = [&] { frame.name(statement, frame.evaluate(statement)); };
  try {
    statement.is_untraced ? eager(run) : run();
  } catch (const std::exception& error) {
    if (!statement.is_caught) throw;
    caught.push_back(type_of(error));
  }
  for (const Id id : statement.releases) frame.release(id);
}

using Body = std::function<Tensors(const Tensors&)>;

Outcome run_compiled(const Compiled<Body>& fast, const Rehearsal& call, Frame& frame) {
  const Script& script = call.script;
  Outcome outcome;
  Tensors arguments;
  for (const Input& input : script.inputs) {
    if (input.weight == 0) {
      frame.add(input);
      arguments.push_back(frame[input.value.id]);
    } else {
      frame.add(input.value.id, call.weights.at(input.value.id));
    }
    outcome.ids.push_back(input.value.id);
    outcome.tensors.push_back(frame[input.value.id]);
  }
  const Body body = [&](const Tensors& /*arguments*/) {
    for (const Statement& statement : script.statements) execute(statement, frame, outcome.exceptions);
    Tensors results;
    for (const Id id : script.results) results.push_back(frame[id]);
    frame.release_all();
    return results;
  };
  try {
    const Tensors results = fast.run(body, arguments);
    outcome.ids.insert(outcome.ids.end(), script.results.begin(), script.results.end());
    outcome.tensors.insert(outcome.tensors.end(), results.begin(), results.end());
  } catch (const std::exception& error) {
    outcome.exceptions.push_back(type_of(error));
    outcome.message = std::string(error.what()).substr(0, std::string_view(error.what()).find('\n'));
  }
  return outcome;
}

/// Keeps the first difference.
class Comparison {
 public:
  Comparison(const Eager& eager, Totals& totals) : eager_(eager), totals_(totals) {}

  std::optional<Fault> run(const Script& script, const Outcome& actual, const Frame& frame) && {
    subject_ = "the call (" + actual.message + ")";
    expect("exceptions", c10::Join(", ", actual.exceptions), c10::Join(", ", eager_.exceptions(script)));
    for (size_t index = 0; index < actual.ids.size() && !fault_; ++index) {
      const Id id = actual.ids[index];
      const Tensor& tensor = actual.tensors[index];
      const Tensor& expected = eager_.frame()[id];
      subject_ = "v" + std::to_string(id);
      compare_metadata(tensor, expected);
      expect("version", frame.writes_to(id, tensor), eager_.frame().writes_to(id, expected));
      compare_aliasing(actual, index);
      if (fault_) break;
      const bool is_argument = index < script.inputs.size();
      compare_elements(is_argument ? whole_storage(tensor) : tensor, is_argument ? whole_storage(expected) : expected);
    }
    return fault_;
  }

 private:
  static Tensor whole_storage(const Tensor& tensor) {
    return tensor.detach().as_strided({static_cast<int64_t>(tensor.storage().nbytes() / tensor.element_size())}, {1},
                                      0);
  }

  template <class T>
  void expect(const char* kind, const T& actual, const T& expected) {
    if (!(actual == expected)) report(kind, actual, expected);
  }

  void report(const char* kind, const auto& actual, const auto& expected) {
    if (fault_) return;
    std::ostringstream detail;
    detail.precision(17);
    detail << subject_ << ": wick has " << actual << ", eager " << expected;
    fault_ = {kind, detail.str()};
  }

  void compare_metadata(const Tensor& actual, const Tensor& expected) {
    expect("dtype", actual.scalar_type(), expected.scalar_type());
    expect("sizes", actual.sizes(), expected.sizes());
    expect("strides", actual.strides(), expected.strides());
    expect("storage offset", actual.storage_offset(), expected.storage_offset());
    expect("inference status", actual.is_inference(), expected.is_inference());
    if (!expected.is_view()) expect("requires_grad", actual.requires_grad(), expected.requires_grad());
  }

  void compare_aliasing(const Outcome& actual, size_t index) {
    const Tensor& expected = eager_.frame()[actual.ids[index]];
    for (size_t other = 0; other < index; ++other) {
      const Tensor& expected_other = eager_.frame()[actual.ids[other]];
      expect("aliasing", actual.tensors[index].is_alias_of(actual.tensors[other]),
             expected.is_alias_of(expected_other));
      expect("identity", actual.tensors[index].is_same(actual.tensors[other]), expected.is_same(expected_other));
    }
  }

  template <class T>
  static std::vector<T> elements_of(const Tensor& tensor) {
    const Tensor dense = tensor.detach().to(c10::CppTypeToScalarType<T>::value).contiguous();
    return {dense.const_data_ptr<T>(), dense.const_data_ptr<T>() + dense.numel()};
  }

  void compare_elements(const Tensor& actual, const Tensor& expected) {
    if (expected.is_floating_point()) return compare_reals(actual, expected);
    // A bool that is neither 0 nor 1 would pass once converted.
    const auto bits = [](const Tensor& x) { return x.scalar_type() == at::kBool ? x.view(at::kByte) : x; };
    const std::vector<int64_t> ours = elements_of<int64_t>(bits(actual));
    const std::vector<int64_t> theirs = elements_of<int64_t>(bits(expected));
    totals_.exact += expected.numel();
    const auto [our, their] = std::ranges::mismatch(ours, theirs);
    if (our == ours.end()) return;
    subject_ += c10::str(", element ", our - ours.begin());
    report("integers", *our, *their);
  }

  void compare_reals(const Tensor& actual, const Tensor& expected) {
    const std::vector<double> ours = elements_of<double>(actual);
    const std::vector<double> theirs = elements_of<double>(expected);
    const Tensor shadow = eager_.bounds().of(expected);
    const std::vector<double> bounds =
        shadow.defined() ? elements_of<double>(shadow) : std::vector<double>(ours.size());
    for (size_t element = 0; element < ours.size(); ++element) {
      const double bound = bounds[element];
      ++(bound == 0 ? totals_.exact : std::isfinite(bound) ? totals_.bounded : totals_.undefined);
      if (agree(ours[element], theirs[element], bound)) continue;
      subject_ += c10::str(", element ", element, ", within ", bound);
      return report(bound == 0 ? "exact reals" : "inexact reals", ours[element], theirs[element]);
    }
  }

  static bool agree(double actual, double expected, double bound) {
    if (!std::isfinite(bound)) return true;
    if (std::isnan(expected)) return std::isnan(actual);
    if (bound == 0) return actual == expected && std::signbit(actual) == std::signbit(expected);
    return actual == expected || std::abs(actual - expected) <= bound;
  }

  const Eager& eager_;
  Totals& totals_;
  std::string subject_;
  std::optional<Fault> fault_;
};

/// The threads, guard pages and grad mode that a program runs under.
class Setting {
 public:
  explicit Setting(const Program& program)
      : inference_(program.mode == Mode::Inference), grad_(program.mode == Mode::Grad) {
    const int threads = program.is_large ? 3 : 1;
    if (at::get_num_threads() != threads) at::set_num_threads(threads);
    guard_the_start(program.guards_the_start);
  }

 private:
  c10::InferenceMode inference_;
  c10::AutoGradMode grad_;
};

std::optional<Fault> failed_compile(const Compiled<Body>& fast) {
  if (fast.stats().reference_runs == 0) return {};
  const Report report = fast.explain();
  for (const Event& note : report.notes) {
    if (note.what.find("could not be compiled") != std::string::npos) return Fault{"not compiled", note.what};
  }
  return {};
}

class SilentWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

}  // namespace

void prepare_libtorch() {
  static SilentWarnings silent;
  c10::WarningUtils::set_warning_handler(&silent);
  set_log_handler([](LogLevel level, std::string_view message) {
    if (level == LogLevel::Info) std::cerr << message << '\n';  // What WICK_LOG asks for.
  });
  install_guarded_allocator();
}

std::optional<Fault> run_trial(const Program& program, Totals& totals) {
  const Setting setting(program);
  std::deque<Rehearsal> rehearsals;
  for (const Call& call : program.calls) rehearsals.emplace_back(program, call);
  const auto fast = compile(Body(), {.dynamic = program.is_always_dynamic ? Dynamic::Always : Dynamic::Auto,
                                     .recompile_limit = 64,
                                     .freeze_weights = program.freezes_weights,
                                     .weights = make_weights(rehearsals)});
  for (const Rehearsal& call : rehearsals) {
    Frame frame;
    const Outcome outcome = run_compiled(fast, call, frame);
    if (std::optional<Fault> fault = Comparison(call.eager, totals).run(call.script, outcome, frame)) return fault;
  }
  const Stats stats = fast.stats();
  totals.calls += stats.calls;
  totals.compiles += stats.compiles;
  totals.compiled_operators += stats.compiled_ops;
  totals.declined_operators += stats.fallback_ops;
  return failed_compile(fast);
}

std::vector<Script> scripts_of(const Program& program) {
  const Setting setting(program);
  std::vector<Script> scripts;
  scripts.reserve(program.calls.size());
  for (const Call& call : program.calls) scripts.push_back(Rehearsal(program, call).script);
  return scripts;
}

}  // namespace wick::fuzz
