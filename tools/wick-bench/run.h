#pragma once

#include <iosfwd>

namespace wick_bench {

enum ExitStatus : int { kMatch = 0, kDiffer = 1, kCannotRun = 2 };

/// The whole program. The progress bar is shown on `err` if that is a terminal.
ExitStatus run(int argc, const char* const* argv, std::ostream& out, std::ostream& err, bool is_terminal);

}  // namespace wick_bench
