#include "comparison.h"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace wick::fuzz {
namespace {

using at::Tensor;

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

}  // namespace

std::optional<Fault> compare(const Script& script, const Outcome& actual, const Frame& frame, const Eager& eager,
                             Totals& totals) {
  return Comparison(eager, totals).run(script, actual, frame);
}

}  // namespace wick::fuzz
