#pragma once

#include <variant>
#include <vector>

#include "ir/program.h"

namespace wick::schedule {

/// The stores of one kernel. Its loops are still implied by their variables.
struct FusedKernel {
  std::vector<ir::NodeId> stores;
  std::vector<ir::Origin> origins;
  bool is_update = false;  // Running a store twice may change the result.
};

using FusedStep = std::variant<FusedKernel, ir::Product, ir::Check>;

/// Groups the stages that are needed into kernels, and returns the steps in the order that they run.
std::vector<FusedStep> fuse(ir::Program& program);

}  // namespace wick::schedule
