// Boxing arguments would double the cost of tracing. So the operators with common signatures, which include the views
// and the pointwise ones, get unboxed kernels. There is one instantiation for each signature, not for each operator.
#include "dispatch/kernels.h"

#include <ATen/core/boxing/impl/boxing.h>

#include "dispatch/fallback.h"
#include "trace/eligibility.h"
#include "trace/recording.h"

namespace wick::detail {
namespace {

using at::Tensor;
using c10::IntArrayRef;
using c10::Scalar;

bool is_known_scalar_or_other(const Tensor& tensor) { return is_known_scalar(tensor); }
bool is_known_scalar_or_other(const c10::IValue& value) {
  return !value.isTensor() || is_known_scalar(value.toTensor());
}
bool is_known_scalar_or_other(const auto& /*value*/) { return true; }

bool is_arithmetic(const AtenOperator& op) {
  return op.effect == ops::Effect::Create && (op.is_pointwise || op.name == "_to_copy");
}

class BoxedKernel final : public c10::OperatorKernel {
 public:
  explicit BoxedKernel(const AtenOperator& op) : op_(op) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) const {
    const auto arguments = torch::jit::last(*stack, op_.argument_names.size());
    Session* session = Session::current();
    const auto is_scalar = [](const c10::IValue& value) { return is_known_scalar_or_other(value); };
    const char* reason = kRunsAtOnce;
    if (session != nullptr && !(is_arithmetic(op_) && std::ranges::all_of(arguments, is_scalar))) {
      c10::SmallVector<Tensor, 3> results;
      reason = record(*session, arguments, results);
      if (reason == nullptr) {
        torch::jit::drop(*stack, arguments.size());
        if (op_.returns_list()) {
          stack->emplace_back(c10::List<Tensor>(c10::ArrayRef<Tensor>(results)));
        } else {
          std::ranges::move(results, std::back_inserter(*stack));
        }
        return;
      }
    }
    fall_back(handle, *stack, reason);
  }

 private:
  const char* record(Session& session, c10::ArrayRef<c10::IValue> arguments,
                     c10::SmallVectorImpl<Tensor>& results) const {
    Recording recording(session, op_, op_.effect == ops::Effect::Write ? &arguments[op_.target].toTensor() : nullptr);
    for (const c10::IValue& argument : arguments) recording.add(argument);
    if (const char* reason = recording.commit()) return reason;
    if (op_.effect == ops::Effect::Write || op_.effect == ops::Effect::ChangeView) {
      results.push_back(arguments[op_.target].toTensor());
    } else {
      for (int which = 0; which < recording.result_count(); ++which) results.push_back(recording.make_result(which));
    }
    recording.finish();
    return nullptr;
  }

  const AtenOperator& op_;
};

class DecomposingKernel final : public c10::OperatorKernel {
 public:
  explicit DecomposingKernel(const Decomposition& decomposition) : decomposition_(decomposition) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) const {
    const char* reason = Session::current() != nullptr ? check_modes() : kRunsAtOnce;
    if (reason == nullptr) reason = decompose(handle.schema().arguments().size(), *stack);
    if (reason != nullptr) fall_back(handle, *stack, reason);
  }

 private:
  const char* decompose(size_t argument_count, torch::jit::Stack& stack) const {
    try {
      torch::jit::Stack results = decomposition_.run(torch::jit::last(stack, argument_count));
      torch::jit::drop(stack, argument_count);
      std::ranges::move(results, std::back_inserter(stack));
      return nullptr;
    } catch (const ops::Decline& decline) {
      return decline.what();
    }
  }

  const Decomposition& decomposition_;
};

/// `Self` is const Tensor& for an operator that returns a new tensor, and Tensor& for one that works in place.
template <class Self, class... Args>
class UnboxedKernel final : public c10::OperatorKernel {
  static constexpr bool kIsInPlace = std::is_same_v<Self, Tensor&>;

 public:
  explicit UnboxedKernel(const AtenOperator& op) : op_(op) {}

  std::conditional_t<kIsInPlace, Tensor&, Tensor> operator()(Self self, Args... args) const {
    Session* session = Session::current();
    const char* reason = kRunsAtOnce;
    if (session != nullptr &&
        !(is_known_scalar(self) && is_arithmetic(op_) && (is_known_scalar_or_other(args) && ...))) {
      Recording recording(*session, op_, kIsInPlace ? &self : nullptr);
      recording.add(self);
      (recording.add(args), ...);
      reason = recording.commit();
      if constexpr (kIsInPlace) {
        if (reason == nullptr) return recording.finish(), self;
      } else if (reason == nullptr) {
        Tensor result = recording.make_result(0);
        recording.finish();
        return result;
      }
    }
    torch::jit::Stack stack{self, args...};
    fall_back(op_.handle, stack, reason);
    if constexpr (kIsInPlace) {
      return self;
    } else {
      return std::move(stack[0]).toTensor();
    }
  }

 private:
  const AtenOperator& op_;
};

template <class Self, class... Args>
c10::KernelFunction unboxed(const AtenOperator& op) {
  return c10::KernelFunction::makeFromUnboxedFunctor<false, UnboxedKernel<Self, Args...>>(
      std::make_unique<UnboxedKernel<Self, Args...>>(op));
}

/// The types of an operator's arguments. The dispatcher hands a SymInt to a kernel that takes plain integers as an int.
std::string signature_of(const c10::FunctionSchema& schema) {
  std::string signature;
  for (const c10::Argument& argument : schema.arguments()) {
    const bool is_enum = argument.type()->kind() == c10::TypeKind::IntType &&
                         argument.real_type()->kind() != c10::TypeKind::IntType &&
                         argument.real_type()->kind() != c10::TypeKind::SymIntType;
    signature += (is_enum ? "enum" : argument.type()->str()) +
                 (argument.alias_info() != nullptr && argument.alias_info()->isWrite() ? "! " : " ");
  }
  const bool returns_tensor =
      schema.returns().size() == 1 && schema.returns()[0].type()->kind() == c10::TypeKind::TensorType;
  return returns_tensor ? signature : "";
}

}  // namespace

c10::KernelFunction make_kernel(const AtenOperator& op) {
  using T = const Tensor&;
  using S = const Scalar&;
  using Maker = c10::KernelFunction (*)(const AtenOperator&);
  constexpr auto kUnboxed = std::to_array<std::pair<std::string_view, Maker>>({
      {"Tensor ", unboxed<T>},
      {"Tensor Tensor ", unboxed<T, T>},
      {"Tensor Scalar ", unboxed<T, S>},
      {"Tensor Tensor Scalar ", unboxed<T, T, S>},
      {"Tensor Scalar Scalar ", unboxed<T, S, S>},
      {"Tensor Scalar? Scalar? ", unboxed<T, const std::optional<Scalar>&, const std::optional<Scalar>&>},
      {"Tensor Tensor Tensor Scalar Scalar ", unboxed<T, T, T, S, S>},
      {"Tensor int ", unboxed<T, int64_t>},
      {"Tensor int int ", unboxed<T, int64_t, int64_t>},
      {"Tensor int[] ", unboxed<T, IntArrayRef>},
      {"Tensor int[] int[] ", unboxed<T, IntArrayRef, IntArrayRef>},
      {"Tensor int[] bool ", unboxed<T, IntArrayRef, bool>},
      {"Tensor int int? int? int ", unboxed<T, int64_t, std::optional<int64_t>, std::optional<int64_t>, int64_t>},
      {"Tensor! ", unboxed<Tensor&>},
      {"Tensor! Tensor ", unboxed<Tensor&, T>},
      {"Tensor! Scalar ", unboxed<Tensor&, S>},
      {"Tensor! Tensor Scalar ", unboxed<Tensor&, T, S>},
  });
  const auto* found =
      std::ranges::find(kUnboxed, signature_of(op.handle.schema()), &decltype(kUnboxed)::value_type::first);
  if (found != kUnboxed.end() && op.effect != ops::Effect::ChangeView) return found->second(op);
  return c10::KernelFunction::makeFromBoxedFunctor(std::make_unique<BoxedKernel>(op));
}

c10::KernelFunction make_kernel(const Decomposition& decomposition) {
  return c10::KernelFunction::makeFromBoxedFunctor(std::make_unique<DecomposingKernel>(decomposition));
}

}  // namespace wick::detail
