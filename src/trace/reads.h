// Deferred reads of inputs: the barrier says what is known, the caution decides, and this carries it out. Everything
// here needs the session's mutex.
#pragma once

#include "trace/session.h"

namespace wick::detail {

/// A weight's number in FrozenWeights, or 0 if it cannot be frozen now.
int64_t freeze(Session& session, const c10::Storage& storage, const Layout& layout, Role role, FloatMode mode);

/// Whether an operator can take this view of an input as it stands on the tape. If not, it needs a new input.
bool can_read_again(Session& session, const ops::Tensor& view, bool is_written);

/// Makes sure that the operator that is being recorded will read what its operand holds now. False if the graph must
/// run now for that.
bool protect_read(Session& session, ops::TensorId operand, std::span<const ops::Precondition> preconditions);
/// For an operand that nobody can change before the graph runs.
void read_unprotected(Inputs& inputs, const ops::Graph& graph, ops::TensorId operand);

/// The call has taken a path that is new, so the inputs that were only sampled on its way are copied.
void copy_sampled_inputs(Session& session);

/// Another thread is about to write a storage. False unless the pending reads of it now have copies.
bool copy_pending_reads(Session& session, const c10::StorageImpl& storage);

/// Under Options::freeze_weights, tells the user if a layer's weight is not frozen, and why.
void note_unfrozen_weight(Session& session, const ops::Tensor& operand);

}  // namespace wick::detail
