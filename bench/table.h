// The results as text, on standard output.
#pragma once

#include <vector>

#include "field.h"
#include "machine.h"
#include "summary.h"
#include "sweep.h"

namespace wick::bench {

void print(const Machine& machine);
void print(const std::vector<Startup>& startups);
void print(const Comparison& comparison);
void print(const std::vector<Summary>& summaries);
/// Prints the first `count` rows, and totals over them all.
void print(const std::vector<SweepRow>& rows, size_t count);

}  // namespace wick::bench
