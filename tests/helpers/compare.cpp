#include "helpers/compare.h"

#include <ATen/ATen.h>
#include <wick/wick.h>

#include <map>

#include "ir/tolerance.h"

namespace wick::test {
namespace {

at::Tensor mismatches(const at::Tensor& actual, const at::Tensor& expected) {
  if (!expected.is_floating_point()) return actual != expected;
  const at::Tensor wide = expected.to(at::kDouble);
  const auto scale = wide.nan_to_num(0, 0, 0).abs().max().item<double>();
  const Tolerance tolerance = tolerance_of(static_cast<Dtype>(expected.scalar_type()));
  return ~at::isclose(actual.to(at::kDouble), wide, 0, tolerance.few_operators * scale, true);
}

std::string layout_text(const at::Tensor& tensor) {
  return c10::str(tensor.dtype(), tensor.sizes(), " strides ", tensor.strides());
}

}  // namespace

std::string difference(const at::Tensor& actual, const at::Tensor& expected) {
  if (layout_text(actual) != layout_text(expected))
    return c10::str("got ", layout_text(actual), ", not ", layout_text(expected));
  if (actual.is_inference() != expected.is_inference()) return "the inference status differs";
  if (expected.numel() == 0) return "";
  const at::Tensor places = mismatches(actual.flatten(), expected.flatten()).nonzero();
  if (places.numel() == 0) return "";
  const auto first = places[0].item<int64_t>();
  return c10::str(places.numel(), " of ", expected.numel(), " elements differ; element ", first, " is ",
                  actual.flatten()[first].item(), ", not ", expected.flatten()[first].item());
}

std::string difference(const Tensors& actual, const Tensors& expected) {
  if (actual.size() != expected.size()) return c10::str("got ", actual.size(), " tensors, not ", expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (const std::string text = difference(actual[i], expected[i]); !text.empty())
      return c10::str("tensor ", i, ": ", text);
    for (size_t j = 0; j < i; ++j) {
      if (actual[i].is_alias_of(actual[j]) != expected[i].is_alias_of(expected[j]))
        return c10::str("the aliasing of ", j, " and ", i, " differs");
    }
  }
  return "";
}

Tensors copy_with_aliasing(const Tensors& tensors) {
  std::map<const c10::StorageImpl*, at::Tensor> bytes;
  Tensors copies;
  for (const at::Tensor& tensor : tensors) {
    at::Tensor& copy = bytes[tensor.storage().unsafeGetStorageImpl()];
    if (!copy.defined()) copy = at::empty({0}, at::kByte).set_(tensor.storage()).clone();
    copies.push_back(at::empty({0}, tensor.options())
                         .set_(copy.storage(), tensor.storage_offset(), tensor.sizes(), tensor.strides()));
  }
  return copies;
}

bool generates_code() {
  const auto probe = compile([](const at::Tensor& x) { return x + 1; });
  probe(at::ones({2}));
  return probe.stats().kernel_launches > 0;
}

}  // namespace wick::test
