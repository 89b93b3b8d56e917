// Gives generated kernels their names in other tools.
#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "target/code.h"

namespace wick::detail {

/// For PyTorch's profiler, and any other RecordFunction callback.
void run_as_torch_event(std::string_view kernel_name, absl::FunctionRef<void()> work);

/// Appends to /tmp/perf-PID.map. Returns false if that cannot be written.
bool add_to_perf_map(const Code& code, std::string_view kernel_name);

}  // namespace wick::detail
