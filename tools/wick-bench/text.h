#pragma once

#include <string>
#include <string_view>

#include "arguments.h"
#include "measure.h"

namespace wick_bench {

/// The times, and whether the results match.
std::string summary_text(const Arguments& args, const Measurement& measurement);
/// The breaks, fallbacks and notes, with their hints.
std::string events_text(const Measurement& measurement);

/// Replaces the control characters with which a name could command a terminal.
std::string printable(std::string_view text);

}  // namespace wick_bench
