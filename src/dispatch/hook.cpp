// Each operator takes one of four ways:
//   recorded:     it has a rule in the table, or is the in-place or out= form of a pointwise one;
//   transparent:  the hook lets it through, and sees the operators that its kernel calls;
//   decomposed:   a function of wick's calls plain operators in its place, and the hook sees those;
//   declined:     the fallback runs it in LibTorch.
#include "dispatch/hook.h"

#include <absl/base/no_destructor.h>

#include "dispatch/fallback.h"
#include "dispatch/kernels.h"
#include "dispatch/linear.h"
#include "reference/operator_table.h"
#include "trace/hook_key.h"

namespace wick::detail {
namespace {

using c10::DispatchKey;

// These have kernels of their own, but look at no data.
constexpr std::array kMetadataQueries{"is_same_size", "is_coalesced", "dense_dim", "sparse_dim"};

void decline(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  fall_back(op, *stack, "wick has no rule for it");
}

// _lazy_clone needs the materializer for itself. This kernel is on a key that is on in every thread, traced or not.
void step_aside_for_lazy_clone(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const at::Tensor source = stack->back().toTensor();
  const KernelScope scope(nullptr, source, true);
  if (source.has_storage()) Alarm::step_aside(*storage_of(source));
  op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, DispatchKey::BackendSelect), stack);
}

// This query is all that the dispatcher sees of set_data(), after which a plain tensor shares the storage.
void compute_before_set_data(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (const c10::IValue& operand : torch::jit::last(*stack, 2)) operand.toTensor().has_storage();
  op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
}

class Installation {
 public:
  Installation() {
    const OperatorTable& table = OperatorTable::get();
    for (const AtenOperator& op : table.operators)
      add(op.handle, op.name == "linear" ? make_linear_kernel(op) : make_kernel(op));
    for (const auto family : {recurrent_decompositions(), transformer_decompositions()}) {
      for (const Decomposition& decomposition : family)
        add(aten_handle(decomposition.name), make_kernel(decomposition));
    }
    for (const std::string& name : table.transparent) let_through(aten_handle(name));
    for (const char* name : kMetadataQueries) let_through(aten_handle(name));
    let_composites_through();

    handles_.push_back(
        dispatcher_.registerFallback(kHookKey, c10::KernelFunction::makeFromBoxedFunction<decline>(), "wick"));
    add(aten_handle("_lazy_clone"), c10::KernelFunction::makeFromBoxedFunction<step_aside_for_lazy_clone>(),
        DispatchKey::BackendSelect);
    for (const DispatchKey key : {DispatchKey::AutogradCPU, DispatchKey::BackendSelect}) {
      add(aten_handle("_has_compatible_shallow_copy_type"),
          c10::KernelFunction::makeFromBoxedFunction<compute_before_set_data>(), key);
    }
  }

 private:
  void add(const c10::OperatorHandle& op, c10::KernelFunction kernel, DispatchKey key = kHookKey) {
    handles_.push_back(
        dispatcher_.registerImpl(op.operator_name(), key, std::move(kernel), std::nullopt, nullptr, "wick"));
  }

  void let_through(const c10::OperatorHandle& op) {
    if (!op.hasKernelForDispatchKey(kHookKey)) add(op, c10::KernelFunction::makeFallthrough());
  }

  void let_composites_through() {
    for (const c10::OperatorHandle& op : all_aten_handles()) {
      const bool has_own_kernel = op.hasKernelForDispatchKey(DispatchKey::CPU) ||
                                  op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) ||
                                  op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional);
      if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) && !has_own_kernel) let_through(op);
    }
  }

  c10::Dispatcher& dispatcher_ = c10::Dispatcher::singleton();
  std::vector<c10::RegistrationHandleRAII> handles_;
};

}  // namespace

bool install_hook() {
  // A second fallback on one key would abort the process.
  static const bool is_free = !c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(kHookKey);
  if (is_free) {
    static const absl::NoDestructor<Installation> installation;
  }
  return is_free;
}

}  // namespace wick::detail
