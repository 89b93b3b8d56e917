// A model whose every step wick can see, as a list of instructions with jumps. Files and TorchScript modules become
// one.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/stack.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "model/expression.h"

namespace wick::detail {

using torch::jit::Stack;

/// The number of a value, or the complement of a constant's.
using Ref = int32_t;
constexpr bool is_constant(Ref ref) { return ref < 0; }

/// What an export says that a tensor will be.
struct DeclaredTensor {
  c10::ScalarType dtype;
  std::vector<std::shared_ptr<const Expression>> sizes{};
  std::vector<std::shared_ptr<const Expression>> strides{};
};

/// The modes that a model sets around an operator.
struct ModelModes {
  bool is_without_grad = false;
  bool sets_autocast = false;
  std::optional<c10::ScalarType> autocast{};  // If that switches it on.
};

struct Instruction {
  enum class Kind : uint8_t { Compute, Jump, JumpUnless };
  /// A variable that a result reveals, since it depends on data.
  struct Discovery {
    size_t result;
    int64_t axis;  // Negative if the result is the integer itself.
    int32_t variable;
  };

  [[nodiscard]] std::string_view name() const {
    return op ? std::string_view(op->schema().name()) : "a step of the model";
  }

  Kind kind = Kind::Compute;
  absl::InlinedVector<Ref, 6> operands{};
  absl::InlinedVector<Ref, 2> results{};
  int32_t target = 0;

  // It calls one of these. With neither, its results are its operands.
  std::optional<c10::OperatorHandle> op{};
  std::function<void(Stack&)> function{};

  std::string source{};  // Its line of Python.
  ModelModes modes{};
  /// It must see the program's own tensors, or has an effect, so no graph can hold it.
  bool runs_alone = false;
  absl::InlinedVector<int32_t, 2> written{};  // Positions among the operands.
  /// By result, its tensor or those of its list. Without this, a graph cannot hold the operator as a call of LibTorch.
  std::optional<std::vector<std::vector<DeclaredTensor>>> declared{};
  std::vector<Discovery> discoveries{};

  absl::InlinedVector<int32_t, 2> dying{};  // The slots to clear after it.
};

struct Bytecode {
  /// A value keeps its slot from the first instruction that sets it to the last that may need it.
  struct Value {
    int32_t first = -1;
    int32_t last = -1;
    int32_t slot = 0;
    bool is_read = false;
  };

  Ref add_value();
  Ref add_constant(c10::IValue constant);
  /// Returns its position.
  int32_t add(Instruction instruction);
  [[nodiscard]] int32_t size() const { return static_cast<int32_t>(instructions.size()); }
  /// Changes operands.
  void replace(const absl::flat_hash_map<Ref, Ref>& replacements);
  /// Gives the values their slots. Those that no instruction sets are set before it begins.
  void finish();

  /// The position at which it has ended. The operands there are its outputs.
  [[nodiscard]] int32_t end() const { return size() - 1; }
  [[nodiscard]] bool is_live_at(Ref value, int32_t position) const {
    return values[value].first < position && position <= values[value].last;
  }

  std::vector<Instruction> instructions;
  std::vector<c10::IValue> constants;
  std::vector<Value> values;
  int32_t slot_count = 1;
};

}  // namespace wick::detail
