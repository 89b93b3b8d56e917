// Hands a workload to the peers, so that it is defined only once.
#pragma once

#include <filesystem>

#include "catalog.h"

namespace wick::bench {

/// Writes the workload's TorchScript trace and inputs into `folder`, as peers/exported.py reads them.
void export_workload(const Workload& workload, const std::filesystem::path& folder);

/// Checks a file of raw f32 values in row-major order against eager's result, and returns the relative error.
double check_exported_result(const Workload& workload, const std::filesystem::path& file);

}  // namespace wick::bench
