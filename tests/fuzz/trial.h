// Runs a program in eager and under wick, and compares.
#pragma once

#include "findings.h"
#include "program.h"
#include "script.h"

namespace wick::fuzz {

/// Silences warnings, and puts tensors against guard pages.
void prepare_libtorch();

std::optional<Fault> run_trial(const Program& program, Totals& totals);

/// The script of each call. It runs eager only.
std::vector<Script> scripts_of(const Program& program);

}  // namespace wick::fuzz
