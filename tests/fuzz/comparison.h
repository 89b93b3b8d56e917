// Compares what a compiled call left behind with what eager did.
#pragma once

#include "eager.h"
#include "findings.h"

namespace wick::fuzz {

/// What a call leaves behind: its arguments, and then its results unless it threw.
struct Outcome {
  std::vector<Id> ids;
  Tensors tensors;
  Exceptions exceptions;
  std::string message;  // Of the exception that ended it.
};

/// The first difference. `frame` holds the variables of the compiled call.
std::optional<Fault> compare(const Script& script, const Outcome& actual, const Frame& frame, const Eager& eager,
                             Totals& totals);

}  // namespace wick::fuzz
