// Which right operands are put into panels before their product runs.
#pragma once

#include "schedule/schedule.h"

namespace wick::schedule {

struct Panels {
  Pack pack;  // It has no target yet.
  int64_t bytes;
};

/// Makes the product read its right operand in panels, from a buffer that the caller then names. Does nothing if the
/// operand does not suit that.
std::optional<Panels> switch_to_panels(const ir::Program& program, ir::Product& product);

/// For a convolution that repays packing its weights on every run, the step that does so.
std::optional<Pack> pack_on_each_run(ir::Program& program, ir::Product& product, int64_t runs = 1);

}  // namespace wick::schedule
