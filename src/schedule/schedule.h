// Turns a Program into the steps that run it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ir/kernel.h"
#include "ir/program.h"

namespace wick::schedule {

/// Stands for the memory in which one thread keeps a row between the passes of a kernel.
constexpr ir::BufferId kScratch = -1;
constexpr int64_t kAlignment = 64;

inline Size aligned(Size bytes) { return ceil_div(bytes, kAlignment) * kAlignment; }

struct Pointer {
  ir::BufferId buffer;
  Size byte_offset;
};

struct Launch {
  std::string name;
  ir::Kernel kernel;
  std::vector<Pointer> pointers;
  Size scratch_bytes;
  Size work;  // Roughly the lanes of all instructions, or 0 if the kernel cannot be shared among threads.
};

using Step = std::variant<Launch, ir::Product, ir::Check>;

struct Schedule {
  std::vector<Step> steps;
  std::vector<Size> arena_offsets;  // By buffer, for the temporary ones.
  Size arena_bytes;
};

/// `lanes` is the number of f32 values in a vector. It steers choices, and any value gives a correct schedule.
Schedule make_schedule(ir::Program& program, int lanes);

}  // namespace wick::schedule
