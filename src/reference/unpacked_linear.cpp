#include "reference/unpacked_linear.h"

#include <ATen/ops/_make_per_channel_quantized_tensor.h>
#include <ATen/ops/full.h>
#include <ATen/ops/tensor.h>
#include <absl/base/no_destructor.h>
#include <c10/util/Type.h>
#include <torch/custom_class.h>

#include <cstring>

#include "reference/operator_table.h"
#include "reference/plain_tensors.h"

namespace wick::detail {
namespace {

using PackedLinear = c10::intrusive_ptr<LinearPackedParamsBase>;

/// By the address of their unpacked weights, which is all that the reference backend knows of them.
struct Originals {
  absl::Mutex mutex;
  absl::flat_hash_map<const void*, c10::weak_intrusive_ptr<LinearPackedParamsBase>> all;
};

Originals& originals() {
  static absl::NoDestructor<Originals> one;
  return *one;
}

PackedLinear parameters_of(const c10::IValue& packed) { return packed.toCustomClass<LinearPackedParamsBase>(); }

bool is_fbgemms(const LinearPackedParamsBase& packed) {
  return c10::demangle(typeid(packed).name()) == "PackedLinearWeight";
}

c10::IValue prepack(const at::Tensor& bytes, const at::Tensor& scales, const c10::IValue& bias) {
  const at::Tensor zeros = at::full(scales.sizes(), 0, at::kLong);
  torch::jit::Stack stack{at::_make_per_channel_quantized_tensor(bytes, scales, zeros, 0), bias};
  aten_handle("quantized::linear_prepack").callBoxed(stack);
  return stack[0];
}

/// Some releases of FBGEMM add the zero point first. The grid here has steps of 1 and zero at 1, so they round 0.5 up.
bool rounds_before_shifting() {
  const PackedLinear identity =
      parameters_of(prepack(at::full({1, 1}, 1, at::kChar), at::full({1}, 1, at::kFloat), {}));
  const at::Tensor column = at::tensor(c10::ArrayRef<float>{0.5F, -1.0F, 126.0F}, at::kFloat).unsqueeze(1);
  return is_fbgemms(*identity) && *identity->apply_dynamic(column, true).const_data_ptr<float>() == 0;
}

bool have_same_bytes(const std::optional<at::Tensor>& a, const std::optional<at::Tensor>& b) {
  if (!a || !b) return !a && !b;
  return a->is_contiguous() && b->is_contiguous() && a->dtype() == b->dtype() && a->sizes() == b->sizes() &&
         std::memcmp(a->const_data_ptr(), b->const_data_ptr(), a->nbytes()) == 0;
}

}  // namespace

UnpackedLinear::UnpackedLinear(const c10::IValue& packed) : original_(parameters_of(packed)) {
  const PlainMode mode;
  const PackedLinear parameters = parameters_of(packed);
  if (!is_fbgemms(*parameters) || !rounds_before_shifting()) {
    refusal = "its quantised engine rounds in another way";
    return;
  }
  const at::Tensor weight = std::get<0>(parameters->unpack());
  const bool is_per_tensor = weight.qscheme() == at::kPerTensorAffine;
  if (is_per_tensor ? weight.q_zero_point() != 0 : weight.q_per_channel_zero_points().any().item<bool>()) {
    refusal = "its weights have a zero point";
    return;
  }
  const at::Tensor bytes = weight.int_repr();
  constants = {bytes,
               is_per_tensor ? at::full({bytes.size(0)}, weight.q_scale(), at::kFloat)
                             : weight.q_per_channel_scales().to(at::kFloat, false, /*copy=*/true),
               bytes.sum(1, false, at::kInt)};
  const absl::MutexLock lock(&originals().mutex);
  originals().all.emplace(bytes.const_data_ptr(), original_);
}

UnpackedLinear::~UnpackedLinear() {
  if (refusal != nullptr) return;
  const absl::MutexLock lock(&originals().mutex);
  originals().all.erase(constants[0].const_data_ptr());
}

std::shared_ptr<const UnpackedLinear> UnpackedLinears::find(const c10::IValue& packed) {
  const void* address = parameters_of(packed).get();  // A weak pointer keeps it from being given to another.
  {
    const absl::ReaderMutexLock lock(&mutex_);
    if (const auto found = known_.find(address); found != known_.end()) return found->second;
  }
  const auto unpacked = std::make_shared<const UnpackedLinear>(packed);
  const absl::MutexLock lock(&mutex_);
  absl::erase_if(known_, [](const auto& entry) { return entry.second->is_abandoned(); });
  return known_.try_emplace(address, unpacked).first->second;
}

void UnpackedLinears::clear() {
  const absl::MutexLock lock(&mutex_);
  known_.clear();
}

int64_t UnpackedLinears::bytes() const {
  int64_t total = 0;
  const absl::ReaderMutexLock lock(&mutex_);
  for (const auto& [address, linear] : known_) {
    for (const at::Tensor& constant : linear->constants)
      total += constant.defined() ? static_cast<int64_t>(constant.nbytes()) : 0;
  }
  return total;
}

at::Tensor bias_of(const c10::IValue& packed) { return parameters_of(packed)->bias().value_or(at::Tensor()); }

c10::IValue pack_linear(const c10::impl::GenericList& tensors) {
  const at::Tensor bytes = tensors.get(0).toTensor();
  const c10::IValue& bias = tensors.get(tensors.size() - 1);
  PackedLinear original;
  {
    const absl::ReaderMutexLock lock(&originals().mutex);
    const auto found = originals().all.find(bytes.const_data_ptr());
    if (found != originals().all.end()) original = found->second.lock();
  }
  if (original && have_same_bytes(original->bias(), bias.toOptional<at::Tensor>())) return original;
  return prepack(bytes, tensors.get(1).toTensor(), bias);
}

}  // namespace wick::detail
