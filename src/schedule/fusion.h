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

struct FusedAttention {
  ir::Product scores;
  FusedKernel softmax;
  ir::Product mix;
  bool is_causal = false;
};

using FusedStep = std::variant<FusedKernel, ir::Product, FusedAttention, ir::Recurrence, ir::Check, ir::Invocation>;

/// The product that gives a step its result, if one does.
inline const ir::Product* last_product_of(const FusedStep& step) {
  const auto* attention = std::get_if<FusedAttention>(&step);
  return attention != nullptr ? &attention->mix : std::get_if<ir::Product>(&step);
}

/// Groups the stages that are needed into kernels, and returns the steps in the order that they run.
std::vector<FusedStep> fuse(ir::Program& program);

}  // namespace wick::schedule
