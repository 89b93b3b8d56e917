// The results as JSON. Times are in seconds.
#pragma once

#include <iosfwd>
#include <vector>

#include "field.h"
#include "machine.h"
#include "sweep.h"

namespace wick::bench {

void write_json(std::ostream& out, const Machine& machine, const std::vector<Startup>& startups,
                const std::vector<Comparison>& comparisons);

void write_json(std::ostream& out, const Machine& machine, const std::vector<SweepRow>& rows);

}  // namespace wick::bench
