#include "trace/reads.h"

#include <absl/strings/str_cat.h>

namespace wick::detail {
namespace {

Trust trust_in(Session& session, const Input& input) {
  if (input.is_borrowed()) return input.role == Role::Argument ? Trust::Disturbed : Trust::Exposed;
  return session.caution.tempered(session.barrier.examine(input.owner, input.role).trust, input.role);
}

bool add_mirror(Session& session, int32_t number) {
  const std::optional<int64_t> copied = session.tape.inputs.add_mirror(number);
  session.tally.copied_bytes += copied.value_or(0);
  return copied.has_value();
}

/// The precondition that says which slices of this operand are read, if only some are.
const ops::Precondition* find_lookup(const ops::Graph& graph, ops::TensorId operand,
                                     std::span<const ops::Precondition> preconditions) {
  const auto shares_input = [&](const ops::Precondition& condition) {
    const ops::Tensor& index = graph.tensors[condition.tensor];
    return index.is_input_data && index.home == graph.tensors[operand].home;
  };
  const bool is_table = !preconditions.empty() && preconditions[0].picked_axis >= 0 &&
                        graph.arguments[graph.nodes.back().first_argument].index == operand &&
                        std::ranges::none_of(preconditions, shares_input);
  return is_table ? preconditions.data() : nullptr;
}

Part part_of(const Tape& tape, ops::TensorId operand, const ops::Precondition* lookup) {
  if (lookup == nullptr) return {operand};
  const ops::Tensor& index = tape.graph.tensors[lookup->tensor];
  const int64_t span = span_in_bytes(tape.graph.tensors[operand]);
  const bool are_few =
      span > kMostSmallBytes && index.is_input_data && !index.is_empty() && index.numel().hint() <= span / kPageBytes;
  return are_few ? Part{operand, lookup->tensor, lookup->picked_axis} : Part{operand};
}

/// Returns whether it is frozen.
bool try_freeze(Session& session, int32_t number) {
  Tape& tape = session.tape;
  const Input& input = tape.inputs[number];
  const Layout& layout = tape.graph.tensors[tape.graph.inputs[number]];
  return (tape.inputs.serials()[number] = freeze(session, input.owner, layout, input.role, tape.graph.float_mode)) != 0;
}

}  // namespace

int64_t freeze(Session& session, const c10::Storage& storage, const Layout& layout, Role role, FloatMode mode) {
  const auto [trust, events] = session.barrier.examine(storage, role);
  const int64_t bytes = span_in_bytes(layout);
  if (trust >= Trust::Disturbed || (bytes > kPageBytes && Stretches(layout).count() > 1)) return 0;
  const bool may_have_pointer = trust == Trust::Doubted || (events > 0 && !is_large(*storage.unsafeGetStorageImpl()));
  return session.function().executor().frozen_weights().identify(
      {storage, layout.offset.hint() * bytes_of(layout.dtype), bytes, events, may_have_pointer}, mode);
}

void note_unfrozen_weight(Session& session, const ops::Tensor& operand) {
  if (!operand.is_input_data || session.tape.inputs.serials()[operand.home] != 0) return;
  const Input& input = session.tape.inputs[operand.home];
  const bool is_weight = session.tape.graph.origins[operand.home].is_weight;
  if (!is_weight && (input.role != Role::Captured || PendingStorage::if_is_one(input.storage) != nullptr)) return;
  const Layout& layout = session.tape.graph.tensors[session.tape.graph.inputs[operand.home]];
  std::string subject = "the tensor of sizes [";
  for (const Size size : layout.sizes) absl::StrAppend(&subject, subject.back() == '[' ? "" : ", ", size.hint());
  const Cause cause{EventKind::Note,
                    is_weight ? "freeze_weights left it out, since it has changed, is being written, or has wide gaps"
                              : "freeze_weights left it out, since it is not known to be a weight",
                    is_weight ? "It is read afresh on every call."
                              : "If it is one, list it in Options::weights. For a module that a lambda calls, compile "
                                "the module, and pass the lambda to its run().",
                    subject += ']'};
  session.function().journal().warn_of(cause);
}

bool can_read_again(Session& session, const ops::Tensor& view, bool is_written) {
  Inputs& inputs = session.tape.inputs;
  Input& input = inputs[view.home];
  const bool is_pending_elsewhere = !input.is_rewritten && PendingStorage::if_pending(input.storage) != nullptr;
  if (input.is_outdated || is_pending_elsewhere) return false;
  if (!input.mirror) return !input.has_shrunk();
  if (is_written || input.mirror.is_whole() || span_in_bytes(view) <= kMostBytesPerCall) {
    // A written input has one address for all its reads, which must be the program's own.
    if (is_written ? inputs.matches_mirror(view.home) : inputs.matches_mirror(view)) return true;
    if (std::exchange(input.is_on_trial, false)) session.function().suspect(input.role);
  }
  input.is_outdated = true;
  return false;
}

void read_unprotected(Inputs& inputs, const ops::Graph& graph, ops::TensorId operand) {
  const ops::Tensor& view = graph.tensors[operand];
  inputs[view.home].is_read = true;
  if (inputs[view.home].mirror && !view.is_empty()) inputs.copy({operand});  // The graph will look for it there.
}

bool protect_read(Session& session, ops::TensorId operand, std::span<const ops::Precondition> preconditions) {
  Inputs& inputs = session.tape.inputs;
  const ops::Tensor& view = session.tape.graph.tensors[operand];
  const int32_t number = view.home;
  Input& input = inputs[number];
  if (input.mirror.is_whole() || inputs.serials()[number] != 0 || input.bytes == 0) return true;
  if (!std::exchange(input.is_read, true) && session.tape.graph.origins[number].is_weight) {
    if (input.role == Role::Parameter) session.caution.count_parameter(input.bytes);
    if (session.function().options().freeze_weights && try_freeze(session, number)) return true;
  }
  if (view.is_empty()) return true;

  const ops::Precondition* lookup = find_lookup(session.tape.graph, operand, preconditions);
  const Part part = part_of(session.tape, operand, lookup);
  const Trust trust = input.bytes > kMostSmallBytes ? trust_in(session, input) : Trust::Exposed;
  const int64_t bytes = input.bytes > kMostSmallBytes ? inputs.bytes_to_copy(part) : input.bytes;
  if (!input.mirror) {
    if (trust < Trust::Disturbed && input.last_sample < 0 && session.caution.advance(input.role))
      copy_sampled_inputs(session);
    const bool is_sparse = lookup != nullptr && part.index == ops::kNoTensor;
    const Protection protection = session.caution.choose({input.role, trust, bytes, is_sparse});
    if (protection == Protection::Sample) inputs.take_sample(part);
    if (protection != Protection::Copy) return protection == Protection::Sample;
    if (!add_mirror(session, number)) return false;
    input.is_on_trial = trust < Trust::Disturbed;
  }
  const int64_t copied = inputs.copy(part);
  session.tally.copied_bytes += copied;
  if (trust >= Trust::Disturbed && bytes <= kMostCopiedBytes) inputs.add_to_hoard(copied);
  return true;
}

void copy_sampled_inputs(Session& session) {
  Inputs& inputs = session.tape.inputs;
  for (int32_t number = 0; number < inputs.size(); ++number) {
    Input& input = inputs[number];
    if (input.last_sample >= 0 && !input.mirror &&
        session.caution.copies_for_new_path(input.role, inputs.sampled_bytes(number))) {
      input.is_on_trial = add_mirror(session, number);
    }
  }
}

bool copy_pending_reads(Session& session, const c10::StorageImpl& storage) {
  Inputs& inputs = session.tape.inputs;
  bool are_all_copied = !inputs.is_rewritten(storage);
  inputs.for_each_on(storage, [&](int32_t number) {
    Input& input = inputs[number];
    input.is_on_trial = false;
    if (!are_all_copied || !input.is_read || input.mirror) return;
    are_all_copied = inputs.serials()[number] == 0 &&
                     session.caution.can_afford(input.role, inputs.sampled_bytes(number)) &&
                     add_mirror(session, number);
  });
  return are_all_copied;
}

}  // namespace wick::detail
