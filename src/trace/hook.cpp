// Each operator takes one of four ways:
//   recorded:     it has a rule in the table, or is the in-place or out= form of a pointwise one;
//   transparent:  the hook lets it through, and sees the operators that its kernel calls;
//   decomposed:   a function of wick's calls plain operators in its place, and the hook sees those;
//   declined:     the fallback runs it in LibTorch.
#include "trace/hook.h"

#include <absl/base/no_destructor.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <c10/core/DefaultDtype.h>

#include "trace/eager_traits.h"
#include "trace/fallback.h"
#include "trace/kernels.h"
#include "trace/linear.h"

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

bool is_flag(const c10::Argument& argument) {
  c10::TypePtr type = argument.real_type();
  if (type->kind() == c10::TypeKind::OptionalType) type = type->containedType(0);
  return type->kind() == c10::TypeKind::ScalarTypeType || type->kind() == c10::TypeKind::LayoutType ||
         type->kind() == c10::TypeKind::MemoryFormatType || argument.name().starts_with("dim");
}

bool has_same_arguments(const c10::FunctionSchema& variant, const c10::FunctionSchema& base, size_t extra) {
  const auto same_type = [](const c10::Argument& a, const c10::Argument& b) { return *a.type() == *b.type(); };
  return variant.arguments().size() == base.arguments().size() + extra && variant.returns().size() == 1 &&
         std::equal(base.arguments().begin(), base.arguments().end(), variant.arguments().begin(), same_type);
}

class Installation {
 public:
  Installation() {
    learn_eager_traits();
    for (const c10::OperatorName& name : dispatcher_.getAllOpNames()) {
      const auto op = name.name.starts_with("aten::") ? dispatcher_.findSchema(name) : std::nullopt;
      if (op) overloads_[name.name.substr(6)].push_back(*op);
    }
    const ops::Table table = ops::make_table();
    for (const ops::Operator& rule : table.operators) record(rule, find(rule.name));
    for (const ops::Operator& rule : table.operators) {
      if (rule.is_pointwise && rule.effect == ops::Effect::Create) record_writing_forms(rule);
    }
    for (const auto family : {recurrent_decompositions(), transformer_decompositions()}) {
      for (const Decomposition& decomposition : family) add(find(decomposition.name), make_kernel(decomposition));
    }
    for (const std::string& name : table.transparent) let_through(find(name));
    for (const char* name : kMetadataQueries) let_through(find(name));
    let_composites_through();

    handles_.push_back(
        dispatcher_.registerFallback(kHookKey, c10::KernelFunction::makeFromBoxedFunction<decline>(), "wick"));
    add(find("_lazy_clone"), c10::KernelFunction::makeFromBoxedFunction<step_aside_for_lazy_clone>(),
        DispatchKey::BackendSelect);
    for (const DispatchKey key : {DispatchKey::AutogradCPU, DispatchKey::BackendSelect}) {
      add(find("_has_compatible_shallow_copy_type"),
          c10::KernelFunction::makeFromBoxedFunction<compute_before_set_data>(), key);
    }
    overloads_.clear();
  }

 private:
  [[nodiscard]] c10::OperatorHandle find(const std::string& name) const {
    const size_t dot = name.find('.');
    return dispatcher_.findSchemaOrThrow(("aten::" + name.substr(0, dot)).c_str(),
                                         dot == std::string::npos ? "" : name.c_str() + dot + 1);
  }

  void add(const c10::OperatorHandle& op, c10::KernelFunction kernel, DispatchKey key = kHookKey) {
    handles_.push_back(
        dispatcher_.registerImpl(op.operator_name(), key, std::move(kernel), std::nullopt, nullptr, "wick"));
  }

  void let_through(const c10::OperatorHandle& op) {
    if (!op.hasKernelForDispatchKey(kHookKey)) add(op, c10::KernelFunction::makeFallthrough());
  }

  void let_composites_through() {
    for (const auto& [name, overloads] : overloads_) {
      for (const c10::OperatorHandle& op : overloads) {
        const bool has_own_kernel = op.hasKernelForDispatchKey(DispatchKey::CPU) ||
                                    op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) ||
                                    op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional);
        if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) && !has_own_kernel) let_through(op);
      }
    }
  }

  void record(const ops::Operator& rule, const c10::OperatorHandle& handle) {
    if (handle.hasKernelForDispatchKey(kHookKey)) return;
    AtenOperator& op = operators_.emplace_back(rule, handle);
    op.name = c10::toString(handle.operator_name()).substr(6);
    op.ignores_elements = op.short_name().ends_with("_like") || op.name.starts_with("new_");
    op.number = static_cast<int32_t>(operators_.size());
    for (const c10::Argument& argument : handle.schema().arguments()) {
      op.flags[op.argument_names.size()] = is_flag(argument);
      op.argument_names.push_back(argument.name());
    }
    add(handle, op.name == "linear" ? make_linear_kernel(op) : make_kernel(op));
  }

  void record_writing_forms(const ops::Operator& rule) {
    const c10::FunctionSchema& schema = find(rule.name).schema();
    ops::Operator writing = rule;
    writing.effect = ops::Effect::Write;
    const std::string name(rule.short_name());
    for (const c10::OperatorHandle& op : overloads_[name + "_"]) {
      if (has_same_arguments(op.schema(), schema, 0)) record(writing, op);
    }
    writing.target = static_cast<int>(schema.arguments().size());
    for (const c10::OperatorHandle& op : overloads_[name]) {
      if (has_same_arguments(op.schema(), schema, 1) && op.schema().arguments().back().is_out()) record(writing, op);
    }
  }

  c10::Dispatcher& dispatcher_ = c10::Dispatcher::singleton();
  absl::node_hash_map<std::string, std::vector<c10::OperatorHandle>> overloads_;
  std::deque<AtenOperator> operators_;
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
