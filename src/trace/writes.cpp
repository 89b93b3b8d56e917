#include "trace/writes.h"

#include "ops/strides.h"
#include "trace/data_checks.h"

namespace wick::detail {
namespace {

/// Narrows a target to the positions that its indices can pick. Returns whether little more than they do is left, so
/// that a Snapshot of it costs about as much as the write.
bool narrow_to_indices(Session& session, ops::Tensor& region, std::span<const ops::Precondition> preconditions) {
  constexpr int64_t kFewPositions = 4;
  int64_t picks = 1;
  int64_t positions = 1;
  for (const ops::Precondition& index : preconditions) {
    const int64_t count = session.tape.graph.tensors[index.tensor].numel().hint();
    if (index.picked_axis < 0) continue;
    const ops::Range range = count > 0 ? bounds_of(session, index.tensor) : ops::Range{0, -1};
    if (range.low >= 0 && range.high < index.high.hint())
      static_cast<Layout&>(region) = ops::narrowed(region, index.picked_axis, range.low, range.high - range.low + 1);
    picks = std::max(picks, count);
    positions *= region.sizes[index.picked_axis].hint();
  }
  return positions <= kFewPositions * picks || region.numel().hint() * bytes_of(region.dtype) <= kMostSmallBytes;
}

}  // namespace

bool add_write(Session& session, const ops::Tensor& target, std::span<const ops::Precondition> preconditions) {
  Tape& tape = session.tape;
  const bool is_cheap_to_take_back = narrow_to_indices(session, tape.graph.writes.emplace_back(target), preconditions);
  Input& written = tape.inputs[target.home];
  written.mirror = {};  // The operator has just found it equal to the program's memory.
  const bool can_wait =
      is_cheap_to_take_back && (session.rehearses || written.is_rewritten || tape.reopen(written.owner, session));
  tape.inputs.mark_rewritten(*written.storage);
  return can_wait;
}

}  // namespace wick::detail
