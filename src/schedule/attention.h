#pragma once

#include "schedule/fusion.h"

namespace wick::schedule {

/// Makes one step of attention that the program wrote out: a product whose one reader is a softmax, whose one reader is
/// another product.
void find_attention(ir::Program& program, std::vector<FusedStep>& steps);

}  // namespace wick::schedule
