#include "pt2/exported_program.h"

#include <c10/core/CPUAllocator.h>

#include "trace/eligibility.h"

namespace wick {

using detail::Ref;

// A weight that is never written becomes a constant. The others are the model's state, which leaves the file.
void ExportedProgram::settle_weights(const Tensors& weights, const std::vector<bool>& is_written) {
  absl::flat_hash_set<c10::StorageImpl*> written;
  for (const auto& [value, tensor] : weights) {
    if (is_written[value]) written.insert(detail::storage_of(tensor));
  }
  for (c10::StorageImpl* storage : written)
    storage->set_data_ptr_noswap(c10::GetCPUAllocator()->clone(storage->data(), storage->nbytes()));
  absl::flat_hash_map<Ref, Ref> constants;
  for (const auto& [value, tensor] : weights) {
    if (written.contains(detail::storage_of(tensor))) {
      state_.emplace_back(value, tensor);
    } else {
      constants.emplace(value, code_.add_constant(tensor));
    }
  }
  code_.replace(constants);
  for (const c10::IValue& constant : code_.constants) {
    if (!constant.isTensor() || !constant.toTensor().defined()) continue;
    const c10::StorageImpl* storage = detail::storage_of(constant.toTensor());
    if (int64_t& serial = serials_[storage]; serial == 0)
      serial = function_.executor().frozen_weights().adopt(static_cast<int64_t>(storage->nbytes()));
  }
}

int64_t ExportedProgram::serial_of(const at::Tensor& tensor) const {
  const auto found = serials_.find(detail::storage_of(tensor));
  return found == serials_.end() ? 0 : detail::FrozenWeights::in_mode(found->second, current_float_mode());
}

void ExportedProgram::run(bool is_compiled, detail::Frame& frame) {
  if (is_compiled) {
    function_.journal().counters.calls.add();
    const char* reason = detail::check_modes();
    if (reason != nullptr) {
      function_.journal().record({detail::EventKind::Note, reason, "LibTorch ran the whole model."}, nullptr);
    }
    is_compiled = reason == nullptr && function_.can_trace();
  }
  const auto serial = [&](const at::Tensor& tensor) { return serial_of(tensor); };
  const auto is_state = [&](const at::Tensor& tensor) {
    return std::ranges::any_of(state_, [&](const auto& buffer) { return buffer.second.is_same(tensor); });
  };
  is_compiled ? player_.run(frame, {serial, is_state}) : player_.interpret(frame, {serial, is_state});
}

c10::IValue ExportedProgram::call(bool is_compiled, c10::ArrayRef<c10::IValue> positional, const Keywords* keywords) {
  archive_.require_unchanged();
  detail::Frame frame(code_);
  frame.variables.assign(variable_count_, detail::kUnbound);
  interface_->admit(positional, keywords, frame);
  const absl::MutexLockMaybe turn(state_.empty() ? nullptr : &turn_);
  for (const auto& [value, tensor] : state_) frame.value(value) = tensor;
  run(is_compiled, frame);

  absl::InlinedVector<c10::IValue, 4> leaves;
  for (const Ref output : code_.instructions.back().operands) {
    const c10::IValue& leaf = frame[output];
    // The caller may write a result.
    const bool is_frozen = leaf.isTensor() && serials_.contains(detail::storage_of(leaf.toTensor()));
    leaves.push_back(is_frozen ? c10::IValue(leaf.toTensor().clone()) : leaf);
  }
  return results_.build(leaves);
}

}  // namespace wick
