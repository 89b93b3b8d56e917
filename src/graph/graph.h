// A sequence of operator calls, as flat arrays. It is a value: a copy needs nothing of whoever made it, so any thread
// can compile it or run it.
//
// It splits what it holds in two. The structure (operators, dataflow, dtypes, ranks, axes and flags) selects a cache
// bucket. The slots (sizes, strides and scalars) are what guards examine and what kernels take as arguments.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/layout.h"
#include "target/float_mode.h"

namespace wick::ops {

struct Operator;

using TensorId = int32_t;
constexpr TensorId kNoTensor = -1;

struct Tensor : Layout {
  Tensor() {}  // NOLINT(modernize-use-equals-default): as for Layout

  bool is_input_data = false;  // Whether it is an input or a view of one.
  bool is_wrapped_number = false;
  bool is_frozen = false;  // An input that is a weight under Options::freeze_weights. Known at the flush.
  /// Set only on a tape, and only if it has elements and the strides of a new contiguous tensor. It saves asking.
  bool is_known_plain = false;
  int32_t home = 0;  // Which input, or else which of the storages that the graph makes.
};

/// The strings that operators with a rule accept.
constexpr auto kWords = std::to_array<std::string_view>(
    {"none", "tanh", "trunc", "floor", "left", "right", "add", "multiply", "sum", "prod", "mean", "amax", "amin"});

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

/// A condition on an integer tensor's elements at one operator's call, without which eager throws.
struct Precondition {
  enum class Order : uint8_t {
    Any,
    FromLow,    // A vector starts at `low`, and never falls.
    LowToHigh,  // It also ends at the last value in range.
  };

  TensorId tensor;
  Size low{};  // Elements lie in [low, high)...
  Size high{};
  std::optional<Dtype> nonzero_as{};  // ...or else are not zero, once cast to this.
  int picked_axis = -1;          // If the operator touches its first operand only at these positions along an axis.
  std::optional<Size> exempt{};  // A value that may lie outside the range.
  Order order = Order::Any;
};

/// Where one of a graph's inputs came from.
struct InputOrigin {
  int32_t argument = -1;  // Which of the call's tensor arguments, if it is one.
  bool is_weight = false;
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
  std::vector<InputOrigin> origins;  // By input.
  int32_t storage_count = 0;
  std::vector<int32_t> outputs;  // The storages that the program still holds.

  /// For each node that writes to an input, a part of that input which holds all that it writes.
  std::vector<Tensor> writes;
  /// By input, if any is written: 0, or one number for all that may share memory with what is written of one storage.
  std::vector<int64_t> alias_sets;

  std::vector<Precondition> preconditions;
  /// Whether its maker has found that they hold, as the tracer does. If not, the compiled code checks them.
  bool meets_preconditions = false;
  FloatMode float_mode = FloatMode::Usual;  // In which all its operators run.
};

}  // namespace wick::ops
