// The expressions of the IR. A node computes one element; loops are implied by the loop variables in its Sizes.
// Nodes are interned, so equal expressions are one node, and an operand's id is always below its user's.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "ir/dtype.h"
#include "support/hash_table.h"
#include "symbolic/size.h"

namespace wick::ir {

enum class Op : uint8_t {
  Constant,  // `immediate` holds the bits, sign-extended for signed and half types.
  Index,     // `index` as an i64.
  Holds,     // Whether `index` is not negative.
  Load,      // Element `index` of buffer `immediate`, further offset by the i64 operand if there is one.
  Store,     // Writes operand 0 as Load reads, with operand 1 as the offset, for every point of `domain`.

  Cast,
  Bitcast,
  Add,
  Sub,
  Mul,
  Div,
  Fma,
  Sqrt,
  Round,  // `immediate` is a Rounding.
  Min,    // a < b ? a : b, so b if either is NaN.
  Max,    // a > b ? a : b
  And,
  Or,
  Xor,
  ShiftLeft,   // By `immediate` bits.
  ShiftRight,  // By `immediate` bits, filling with zeros.
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Select,
  Call,  // Applies the LaneFunction at `immediate`, unless operand 2 is false in all lanes.

  RunningSum,  // Of operand 0, up to and including this value of the variable `index`.

  // Reductions of operand 0 over the variables of `domain`.
  Sum,  // The sum of f32 values is an f64.
  Product,
  Greatest,
  Least,
  GreatestNumber,  // Unlike Greatest, it may pass over a NaN.

  // Only in a Kernel.
  Loop,
  EndLoop,
  Accumulate,
  Finish,
};

std::string_view name_of(Op op);
constexpr bool is_reduction(Op op) { return op >= Op::Sum && op <= Op::GreatestNumber; }
constexpr bool is_comparison(Op op) { return op >= Op::Equal && op <= Op::LessEqual; }
constexpr bool is_access(Op op) { return op == Op::Load || op == Op::Store; }

/// Numbered as the x86 rounding instructions number them.
enum class Rounding : uint8_t { Nearest, Down, Up, TowardZero };

using NodeId = int32_t;
using BufferId = int32_t;
constexpr NodeId kNoNode = -1;

struct Node {
  Op op;
  Dtype dtype;
  std::array<NodeId, 3> operands{kNoNode, kNoNode, kNoNode};
  int64_t immediate = 0;
  Size index{};
  Size domain{};  // A set of loop variables, written as their sum so that substitution reaches it.

  // Derived by the Dag.
  VariableSet free = 0;       // The variables that the value depends on.
  VariableSet mentioned = 0;  // Those, and the ones that reductions inside it bind.

  [[nodiscard]] BufferId buffer() const { return static_cast<BufferId>(immediate); }
  /// The operand of a Load or a Store that is added to its index.
  [[nodiscard]] NodeId data_offset() const { return operands[op == Op::Store ? 1 : 0]; }
};

class Dag {
 public:
  /// Returns a node that computes `node`, folded if that is exact.
  NodeId add(Node node);
  const Node& operator[](NodeId id) const { return nodes_[id]; }

  /// The nodes that the roots need, operands first.
  [[nodiscard]] std::vector<NodeId> reachable(std::span<const NodeId> roots) const;
  /// Roughly the vector instructions that a node takes, its operands aside.
  [[nodiscard]] int cost(NodeId id) const;

 private:
  using Key = std::tuple<Op, Dtype, std::array<NodeId, 3>, int64_t, SizeKey, SizeKey>;

  std::vector<Node> nodes_;
  HashMap<Key, NodeId> table_;
};

}  // namespace wick::ir
