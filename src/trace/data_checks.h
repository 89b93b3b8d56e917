// Conditions on data without which eager throws. They are settled at the operator's own call, as eager's are.
#pragma once

#include "trace/tape.h"

namespace wick::detail {

/// Applies the checks of the operator that is being recorded. Returns null, kWillThrow or kNeedsData.
const char* apply_data_checks(Tape& tape);

}  // namespace wick::detail
