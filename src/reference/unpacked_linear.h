// quantized::linear_dynamic takes its weights in an opaque object, and a graph takes only tensors.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <ATen/native/quantized/PackedParams.h>
#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

namespace wick::detail {

/// What never changes about one such object.
class UnpackedLinear {
 public:
  explicit UnpackedLinear(const c10::IValue& packed);
  UnpackedLinear(const UnpackedLinear&) = delete;
  UnpackedLinear& operator=(const UnpackedLinear&) = delete;
  ~UnpackedLinear();

  [[nodiscard]] bool is_abandoned() const { return original_.expired(); }

  const char* refusal = nullptr;  // Why wick does not compile it.
  /// The int8 weights, and for each column its scale and the sum of its weights.
  std::array<at::Tensor, 3> constants;

 private:
  c10::weak_intrusive_ptr<LinearPackedParamsBase> original_;
};

/// Those of one function. Any number of threads can use it.
class UnpackedLinears {
 public:
  std::shared_ptr<const UnpackedLinear> find(const c10::IValue& packed);
  void clear();
  [[nodiscard]] int64_t bytes() const;

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<const void*, std::shared_ptr<const UnpackedLinear>> known_;
};

/// It can be written or replaced at any time.
at::Tensor bias_of(const c10::IValue& packed);
/// An object for these constants and this bias. It is the original, if that still exists and has the same bias.
c10::IValue pack_linear(const c10::impl::GenericList& tensors);

}  // namespace wick::detail
