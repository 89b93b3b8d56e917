// Conditions on data without which eager throws. They are settled at the operator's own call, as eager's are.
#pragma once

#include "trace/session.h"

namespace wick::detail {

/// For the operator that is being recorded. Returns null, kWillThrow or kNeedsData.
const char* check_preconditions(Session& session, std::span<const ops::Precondition> preconditions);

/// Whether it holds whatever the data, of a tensor that is not empty.
bool is_proved(Session& session, const ops::Precondition& condition);

/// What can be proved of an integer tensor that is not empty.
ops::Range bounds_of(Session& session, ops::TensorId tensor);

}  // namespace wick::detail
