// The file numbers these otherwise than LibTorch does. Each throws Error for a number that it does not know.
#pragma once

#include <c10/core/Layout.h>
#include <c10/core/MemoryFormat.h>
#include <c10/core/ScalarType.h>

#include "pt2/json.h"

namespace wick::detail {

c10::ScalarType read_dtype(Json number);
c10::Layout read_layout(Json number);
c10::MemoryFormat read_memory_format(Json number);

}  // namespace wick::detail
