// A random program is only its seeds. Each step draws from a seed of its own, so the rest stay much the same when
// the shrinker removes one, and the same steps give a script for any sizes.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace wick::fuzz {

enum class Mode : uint8_t { Inference, NoGrad, Grad };

struct Call {
  std::array<int64_t, 3> extents;  // Most sizes derive from these.
  uint64_t variation;              // Seeds the data, and now and then changes a layout or a scalar.
};

struct Program {
  uint64_t seed;
  std::vector<int> steps;
  std::vector<Call> calls;
  Mode mode;
  bool is_always_dynamic;
  bool is_large;          // Enough to be shared among threads.
  bool guards_the_start;  // Of each storage, and otherwise its end.
  int held_percent;       // Of the intermediate values, those that are returned.
  int special_percent;    // Of the inputs, those with special values.
  bool is_model;          // Mostly products and convolutions, on larger tensors.
  bool freezes_weights = false;
};

Program random_program(uint64_t seed);

}  // namespace wick::fuzz
