#include "trace/view_tracking.h"

#include <torch/csrc/autograd/variable.h>

#include "trace/pending.h"

namespace wick::detail {
namespace {

bool tracks_versions() { return !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::ADInplaceOrView); }

/// A later write through the view, of something that requires grad, must reach the base's history or be refused.
void tell_autograd(const at::Tensor& view, const at::Tensor& base, bool is_one_of_several) {
  namespace autograd = torch::autograd;
  autograd::DifferentiableViewMeta* base_meta = autograd::impl::get_view_autograd_meta(base);
  const bool is_chained = base_meta != nullptr && base_meta->has_bw_view();
  autograd::ViewInfo info =
      is_chained ? base_meta->get_backward_view().chain(base, view) : autograd::ViewInfo(base, nullptr, nullptr);
  using enum autograd::CreationMeta;
  auto creation = is_one_of_several ? MULTI_OUTPUT_NODE : DEFAULT;
  if (!c10::GradMode::is_enabled()) creation = NO_GRAD_MODE;
  if (c10::InferenceMode::is_enabled()) creation = INFERENCE_MODE;
  view.unsafeGetTensorImpl()->set_autograd_meta(std::make_unique<autograd::DifferentiableViewMeta>(
      view.unsafeGetTensorImpl(), std::move(info), std::nullopt, true,
      is_chained ? autograd::propagate_creation_meta(base_meta->get_creation_meta(), creation) : creation));
}

}  // namespace

at::Tensor relate_to_base(at::Tensor view, const at::Tensor& base, ops::Kinship kinship, bool is_one_of_several) {
  if (kinship == ops::Kinship::None || !tracks_versions()) {
    view.unsafeGetTensorImpl()->set_version_counter(c10::VariableVersion(0));
  } else if (kinship == ops::Kinship::Tracked && (!c10::InferenceMode::is_enabled() || base.requires_grad())) {
    // Even under InferenceMode, matmul chooses its method by whether an operand requires grad.
    tell_autograd(view, base, is_one_of_several);
  }
  return view;
}

void count_write(const at::Tensor& tensor) {
  if (!tensor.is_inference() && tracks_versions()) tensor.unsafeGetTensorImpl()->bump_version();
}

bool can_change_view(const at::Tensor& tensor) {
  return PendingTensor::if_is_one(tensor.unsafeGetTensorImpl()) != nullptr &&
         (c10::InferenceMode::is_enabled() || !tensor.is_inference());
}

}  // namespace wick::detail
