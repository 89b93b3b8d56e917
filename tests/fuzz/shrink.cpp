#include "shrink.h"

namespace wick::fuzz {
namespace {

/// Each is one change simpler than the program, the greatest changes first.
std::vector<Program> simpler_than(const Program& program) {
  std::vector<Program> all;
  const auto variant = [&]() -> Program& { return all.emplace_back(program); };
  for (size_t call = program.calls.size(); call-- > 0 && program.calls.size() > 1;) {
    std::vector<Call>& calls = variant().calls;
    calls.erase(calls.begin() + static_cast<int>(call));
  }
  if (program.calls.size() > 1) {
    Program& symbolic = variant();
    symbolic.is_always_dynamic = true;
    symbolic.calls = {program.calls.back()};
  }
  for (size_t count = 1; count + 1 < program.steps.size(); ++count) variant().steps.resize(count);
  for (const int step : program.steps) std::erase(variant().steps, step);
  if (program.is_always_dynamic) variant().is_always_dynamic = false;
  if (program.freezes_weights) variant().freezes_weights = false;
  if (program.mode != Mode::Inference) variant().mode = Mode::Inference;
  if (program.held_percent != 0) variant().held_percent = 0;
  if (program.special_percent != 0) variant().special_percent = 0;
  for (size_t call = 0; call < program.calls.size(); ++call) {
    for (size_t axis = 0; axis < program.calls[call].extents.size(); ++axis) {
      const int64_t extent = program.calls[call].extents[axis];
      for (const int64_t less : {int64_t{2}, int64_t{3}, extent / 2, extent - 1}) {
        if (less >= 2 && less < extent) variant().calls[call].extents[axis] = less;
      }
    }
  }
  return all;
}

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    for (const Program& candidate : simpler_than(program)) {
      has_shrunk = fails(candidate);
      if (!has_shrunk) continue;
      program = candidate;
      break;
    }
  }
  return program;
}

}  // namespace wick::fuzz
