// Which right operands are put into panels before their product runs.
#pragma once

#include "schedule/codings.h"
#include "schedule/schedule.h"

namespace wick::schedule {

struct Panels {
  Pack pack;  // It has no target yet.
  int64_t bytes;
};

/// Makes the product read its right operand in panels, from a buffer that the caller then names. Does nothing if the
/// operand does not suit that.
std::optional<Panels> switch_to_panels(const ir::Program& program, ir::Product& product, ir::WeightFormat format);

/// For a product that repays packing its weights on every run, the step that does so.
std::optional<Pack> pack_on_each_run(ir::Program& program, ir::Product& product, Role role, int64_t runs = 1);

/// Has the product read bf16 weights as pairs where they lie, if they lie so.
void read_as_pairs(const ir::Program& program, ir::Product& product);

/// For a coding of words: the step that encodes the left operand, which has no target yet.
Encode encoding_of_left(const ir::Product& product);
/// Makes the product read that step's result.
void read_encoded(const Encode& encode, ir::Product& product);

}  // namespace wick::schedule
