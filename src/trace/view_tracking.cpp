#include "trace/view_tracking.h"

#include <torch/csrc/autograd/variable.h>

#include "trace/pending.h"

namespace wick::detail {
namespace {

bool tracks_versions() { return !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::ADInplaceOrView); }

/// A later write through the view, of something that requires grad, must reach the base's history.
void tell_autograd(const at::Tensor& view, const at::Tensor& base) {
  namespace autograd = torch::autograd;
  autograd::DifferentiableViewMeta* base_meta = autograd::impl::get_view_autograd_meta(base);
  const bool is_chained = base_meta != nullptr && base_meta->has_bw_view();
  autograd::ViewInfo info =
      is_chained ? base_meta->get_backward_view().chain(base, view) : autograd::ViewInfo(base, nullptr, nullptr);
  view.unsafeGetTensorImpl()->set_autograd_meta(std::make_unique<autograd::DifferentiableViewMeta>(
      view.unsafeGetTensorImpl(), std::move(info), std::nullopt, true,
      is_chained ? base_meta->get_creation_meta() : autograd::CreationMeta::DEFAULT));
}

}  // namespace

at::Tensor relate_to_base(at::Tensor view, const at::Tensor& base, ops::Kinship kinship) {
  if (kinship == ops::Kinship::None || !tracks_versions()) {
    view.unsafeGetTensorImpl()->set_version_counter(c10::VariableVersion(0));
  } else if (kinship == ops::Kinship::Tracked && c10::GradMode::is_enabled()) {
    tell_autograd(view, base);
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
