// Runs bytecode under the tracer, on stand-ins that have layouts but no data, for as long as it needs none. Nothing
// changes, and what it finds depends on the signature alone.
#pragma once

#include "model/opaque_call.h"
#include "model/segment.h"

namespace wick::detail {

/// What a rehearsal has found.
struct Rehearsed {
  std::unique_ptr<Segment> segment;  // Without its shortcut and its overlaps.
  std::vector<Ref> reads;
  std::optional<Signature> signature;  // Of those.
  ops::Graph graph;
  std::vector<c10::StorageImpl*> frozen_storages;
};

/// The node for the instruction at a position, which OpaqueCall::can_hold().
using OpaqueCallFinder = absl::FunctionRef<const OpaqueCall*(int32_t position, const Stack& operands)>;

struct Stretch {
  const Bytecode& code;
  int32_t start;
  const Frame& frame;
  std::span<const Ref> known_reads;  // The signature has these too, whether or not it reads them.
  SerialOf serial_of;
  absl::FunctionRef<bool(const at::Tensor&)> is_weight;
  OpaqueCallFinder find_opaque_call;
};

/// The session must be this thread's, with nothing on its tape.
Rehearsed rehearse(Session& session, const Stretch& stretch);

}  // namespace wick::detail
