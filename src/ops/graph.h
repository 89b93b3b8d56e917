// A recorded sequence of operator calls, as flat arrays. It splits what it records in two. The structure (operators,
// dataflow, dtypes, ranks, axes and flags) selects a cache bucket. The slots (sizes, strides and scalars) are what
// guards examine and what kernels take as arguments.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/layout.h"

namespace wick::ops {

struct Operator;

using TensorId = int32_t;
constexpr TensorId kNoTensor = -1;

struct Tensor : Layout {
  Tensor() {}  // NOLINT(modernize-use-equals-default): as for Layout

  bool is_input_data = false;  // Whether it is an input or a view of one.
  bool is_wrapped_number = false;
  bool is_frozen = false;  // An input that is a weight under Options::freeze_weights. Known at the flush.
  int32_t home = 0;        // Which input, or else which of the storages that the graph makes.
};

/// The strings that operators with a rule accept.
constexpr std::array<std::string_view, 4> kWords{"none", "tanh", "trunc", "floor"};

struct Argument {
  enum class Kind : uint16_t {
    None,
    Tensor,    // `index` is the tensor.
    Tensors,   // `count` tensors in `lists`.
    Integer,   // A slot.
    Real,      // A slot with the bits of a double.
    Integers,  // `count` slots.
    Flag,      // `index` is the value: an axis or an enumerator.
    Flags,     // `count` values in `lists`.
    Boolean,   // `index` is the value.
    Word,      // One of kWords.
    Cpu,
  };

  Kind kind = Kind::None;
  uint16_t count = 0;
  int32_t index = 0;
};

struct Graph {
  struct Node {
    const Operator* op;
    int32_t first_argument;
    TensorId first_result;
    int32_t result_count;      // Zero if it writes to an operand instead.
    bool assumes_f32 = false;  // Whether a dtype in it comes from the default, which was f32 at its call.
  };

  std::vector<Node> nodes;
  std::vector<Argument> arguments;
  std::vector<int32_t> lists;
  std::vector<int64_t> argument_slots;
  std::vector<Tensor> tensors;
  std::vector<TensorId> inputs;
  int32_t storage_count = 0;

  // Known at the flush.
  std::vector<int32_t> outputs;  // The storages that the program still holds.
  /// By input, if the last node writes to an input: whether it shares memory with what is written.
  std::vector<int64_t> overlaps;
};

}  // namespace wick::ops
