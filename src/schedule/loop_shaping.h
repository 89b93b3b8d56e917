#pragma once

#include <vector>

#include "ir/program.h"

namespace wick::schedule {

/// Changes a kernel's loop variables so that its indices become linear and its loops long: it splits a variable that
/// an index divides, cuts a loop where a cat or a pad changes its source, and merges loops that walk memory as one.
/// Then it tiles transpositions.
void shape_loops(ir::Program& program, std::vector<ir::NodeId>& stores);

}  // namespace wick::schedule
