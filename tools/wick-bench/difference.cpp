#include "difference.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/view_as_real.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <limits>

#include "ir/tolerance.h"
#include "samples.h"

namespace wick_bench {
namespace {

using absl::StrCat;
using c10::IValue;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Those of Options::verify, except that an f64 result may well have been computed in f32.
double default_tolerance(at::ScalarType dtype) {
  const auto own = static_cast<wick::Dtype>(dtype);
  return wick::tolerance_of(wick::is_half(own) ? own : wick::Dtype::F32).whole_model;
}

at::Tensor plain(const at::Tensor& tensor) {
  if (tensor.is_quantized()) return tensor.dequantize();
  if (tensor.layout() != at::kStrided) return plain(tensor.to_dense());
  return tensor.is_complex() ? at::view_as_real(tensor.resolve_conj()) : tensor;
}

/// Over the finite elements.
double cosine_of(const at::Tensor& first, const at::Tensor& second) {
  const at::Tensor a = first.to(at::kDouble).flatten().nan_to_num(0, 0, 0);
  const at::Tensor b = second.to(at::kDouble).flatten().nan_to_num(0, 0, 0);
  const double lengths = a.norm().item<double>() * b.norm().item<double>();
  return lengths > 0 ? a.dot(b).item<double>() / lengths : 0;
}

class Comparison {
 public:
  Comparison(std::optional<double> tolerance, Difference& difference) : tolerance_(tolerance), found_(difference) {}

  void compare(const IValue& eager, const IValue& wick, const std::string& name) {
    if (eager.tagKind() != wick.tagKind()) return differ_in_kind(eager, wick, name);
    if (eager.isTensor()) return compare_tensors(eager.toTensor(), wick.toTensor(), name);
    if (eager.isDouble()) {
      return compare_values(at::scalar_tensor(eager.toDouble(), at::kDouble),
                            at::scalar_tensor(wick.toDouble(), at::kDouble), name);
    }
    if (eager.isTuple()) return compare_items(eager.toTupleRef().elements(), wick.toTupleRef().elements(), name);
    if (eager.isList()) return compare_items(eager.toListRef(), wick.toListRef(), name);
    if (eager.isObject()) return compare_items(eager.toObjectRef().slots(), wick.toObjectRef().slots(), name);
    if (eager.isGenericDict()) return compare_dicts(eager.toGenericDict(), wick.toGenericDict(), name);
    if (eager != wick) differ_wholly(c10::str(name, " is ", wick, ", but eager's is ", eager));
  }

 private:
  void compare_items(c10::ArrayRef<IValue> eager, c10::ArrayRef<IValue> wick, const std::string& name) {
    if (eager.size() != wick.size()) {
      return differ_wholly(StrCat(name, " has ", wick.size(), " items, but eager's has ", eager.size()));
    }
    for (size_t i = 0; i < eager.size(); ++i) compare(eager[i], wick[i], StrCat(name, "[", i, "]"));
  }

  void compare_dicts(const c10::impl::GenericDict& eager, const c10::impl::GenericDict& wick, const std::string& name) {
    const auto is_shared = [&](const auto& item) { return wick.contains(item.key()); };
    if (eager.size() != wick.size() ||
        !std::all_of(eager.begin(), eager.end(), is_shared)) {  // NOLINT(modernize-use-ranges)
      return differ_wholly(name + " has other keys than eager's");
    }
    for (const auto& item : eager) compare(item.value(), wick.at(item.key()), c10::str(name, "[", item.key(), "]"));
  }

  void compare_tensors(const at::Tensor& eager, const at::Tensor& wick, const std::string& name) {
    if (!eager.defined() || !wick.defined()) {
      if (eager.defined() || wick.defined()) differ_wholly(name + " is undefined on one side");
    } else if (eager.sizes() != wick.sizes() || eager.scalar_type() != wick.scalar_type()) {
      differ_in_kind(eager, wick, name);
    } else if (eager.numel() > 0) {
      compare_values(plain(eager), plain(wick), name);
    }
  }

  void compare_values(const at::Tensor& eager, const at::Tensor& wick, const std::string& name) {
    const at::Tensor expected = eager.to(at::kDouble);
    const at::Tensor is_same = eager.eq(wick).logical_or(eager.isnan().logical_and(wick.isnan()));
    const at::Tensor gaps = wick.to(at::kDouble).sub(expected).abs().nan_to_num(kInfinity, kInfinity);
    const auto largest = gaps.masked_fill(is_same, 0).max().item<double>();
    const double relative = largest == 0 ? 0 : largest / expected.nan_to_num(0, 0, 0).abs().max().item<double>();
    found_.largest = std::max(found_.largest, largest);
    found_.relative = std::max(found_.relative, relative);
    if (largest > 0 && eager.is_floating_point()) found_.cosine = std::min(found_.cosine, cosine_of(expected, wick));
    found_.has_nan |= eager.isnan().any().item<bool>();
    if (!eager.is_floating_point()) {
      const auto wrong = is_same.logical_not().sum().item<int64_t>();
      if (wrong > 0 && tolerance_ != kAnyNumber)
        note(StrCat(name, " differs in ", wrong, " of ", eager.numel(), " integers"));
    } else if (const double allowed = tolerance_.value_or(default_tolerance(eager.scalar_type())); relative > allowed) {
      note(absl::StrFormat("%s differs by %.3g, which is %.3g of its largest value. The tolerance is %g", name, largest,
                           relative, allowed));
    }
  }

  void differ_in_kind(const IValue& eager, const IValue& wick, const std::string& name) {
    differ_wholly(StrCat(name, " is ", describe({wick}), ", but eager's is ", describe({eager})));
  }

  void differ_wholly(const std::string& mismatch) {
    found_.largest = found_.relative = kInfinity;
    note(mismatch);
  }

  void note(const std::string& mismatch) {
    if (found_.mismatch.empty()) found_.mismatch = mismatch;
  }

  std::optional<double> tolerance_;
  Difference& found_;
};

}  // namespace

void compare(const IValue& eager, const IValue& wick, const std::string& name, std::optional<double> tolerance,
             Difference& difference) {
  Comparison(tolerance, difference).compare(eager, wick, name);
}

}  // namespace wick_bench
