// LibTorch takes `linear` apart into as many as four operators, and tracing those would be much of a small model's
// time. So its usual form is recorded whole. Any other is let through, and comes back in parts.
#include "dispatch/linear.h"

#include <ATen/ops/linear_ops.h>

#include "trace/hook_key.h"
#include "trace/recording.h"

namespace wick::detail {
namespace {

using at::Tensor;

class LinearKernel final : public c10::OperatorKernel {
 public:
  explicit LinearKernel(const AtenOperator& op) : op_(op) {}

  Tensor operator()(c10::DispatchKeySet keys, const Tensor& input, const Tensor& weight,
                    const std::optional<Tensor>& bias) const {
    if (Session* session = Session::current(); session != nullptr && is_usual(input)) {
      Recording recording(*session, op_, nullptr);
      recording.add(input);
      recording.add(weight);
      recording.add(bias);
      if (recording.commit() == nullptr) {
        Tensor result = recording.make_result(0);
        recording.finish();
        return result;
      }
    }
    return at::_ops::linear::redispatch(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kHookKey), input,
                                        weight, bias);
  }

 private:
  /// The rule would decline the rest too, but by throwing, which is slow.
  static bool is_usual(const Tensor& input) {
    return input.defined() && input.layout() == at::kStrided &&
           is_f32_or_half(static_cast<Dtype>(input.scalar_type())) &&
           (input.dim() == 2 || (input.dim() > 2 && input.is_contiguous()));
  }

  const AtenOperator& op_;
};

}  // namespace

c10::KernelFunction make_linear_kernel(const AtenOperator& op) {
  return c10::KernelFunction::makeFromUnboxedFunctor<false, LinearKernel>(std::make_unique<LinearKernel>(op));
}

}  // namespace wick::detail
