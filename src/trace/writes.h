// Writes to a tensor that the graph did not make.
//
// A read leaves no trace, so such a write can wait only if host code cannot reach the memory unnoticed. That is so
// where an earlier graph made the storage and nobody has asked for it since. The storage then becomes pending again.
// Any other write is the last node of its graph.
#pragma once

#include "trace/session.h"

namespace wick::detail {

/// Notes what the operator that is being recorded writes. Returns whether that can wait. It needs the session's mutex.
bool add_write(Session& session, const ops::Tensor& target, std::span<const ops::Precondition> preconditions);

}  // namespace wick::detail
