#include "ir/fold.h"

#include <bit>
#include <cmath>
#include <optional>

#include "symbolic/bounds.h"

namespace wick::ir {
namespace {

NodeId constant_node(Dag& dag, Dtype dtype, int64_t bits) {
  return dag.add({.op = Op::Constant, .dtype = dtype, .immediate = bits});
}

double real_value(const Node& node) {
  if (node.dtype == Dtype::F64) return std::bit_cast<double>(node.immediate);
  return std::bit_cast<float>(static_cast<int32_t>(node.immediate));
}

constexpr int64_t kModest = int64_t{1} << 40;

/// The value of an i64 node, if it is a Size that is not huge in this call.
std::optional<Size> as_size(const Dag& dag, NodeId id) {
  if (id == kNoNode) return std::nullopt;
  const Node& node = dag[id];
  if (node.dtype != Dtype::I64 || (node.op != Op::Index && node.op != Op::Constant)) return std::nullopt;
  const Size size = node.op == Op::Index ? node.index : node.immediate;
  return size.hint() > -kModest && size.hint() < kModest ? std::optional(size) : std::nullopt;
}

/// Sizes must not overflow, where tensor arithmetic may wrap.
bool is_always_modest(Size size) {
  const Range range = range_of(size);
  return range.low > -kModest && range.high < kModest;
}

NodeId fold_cast(Dag& dag, const Node& node) {
  const Node source = dag[node.operands[0]];
  if (source.dtype == node.dtype) return node.operands[0];
  if (source.op == Op::Index && is_float(node.dtype)) {  // AVX2 converts 32-bit integers much faster.
    const Range range = range_of(source.index);
    if (range.low < INT32_MIN || range.high > INT32_MAX) return kNoNode;
    const NodeId narrow = dag.add({.op = Op::Cast, .dtype = Dtype::I32, .operands = node.operands});
    return dag.add({.op = Op::Cast, .dtype = node.dtype, .operands = {narrow, kNoNode, kNoNode}});
  }
  if (source.op != Op::Constant || is_half(source.dtype) || is_half(node.dtype)) return kNoNode;
  if (!is_float(source.dtype)) return constant_node(dag, node.dtype, constant_bits(node.dtype, source.immediate));
  return is_float(node.dtype) ? constant_node(dag, node.dtype, constant_bits(node.dtype, real_value(source))) : kNoNode;
}

NodeId fold_bitcast(Dag& dag, const Node& node) {
  const Node source = dag[node.operands[0]];
  if (source.dtype == node.dtype) return node.operands[0];
  if (source.op == Op::Constant) return constant_node(dag, node.dtype, source.immediate);
  if (source.op != Op::Bitcast) return kNoNode;
  return dag.add({.op = Op::Bitcast, .dtype = node.dtype, .operands = source.operands});
}

/// The boolean that an integer node was cast from.
NodeId boolean_behind(Dag& dag, NodeId id) {
  const Node node = dag[id];
  if (node.dtype != Dtype::I32) return kNoNode;
  if (node.op == Op::Constant && (node.immediate | 1) == 1) return constant_node(dag, Dtype::Bool, node.immediate);
  return node.op == Op::Cast && dag[node.operands[0]].dtype == Dtype::Bool ? node.operands[0] : kNoNode;
}

/// Operators compute on booleans as integers. This keeps them masks.
NodeId fold_boolean_arithmetic(Dag& dag, const Node& node) {
  if (dag[node.operands[0]].op == Op::Constant && dag[node.operands[1]].op == Op::Constant) return kNoNode;
  const NodeId a = boolean_behind(dag, node.operands[0]);
  const NodeId b = a == kNoNode ? kNoNode : boolean_behind(dag, node.operands[1]);
  if (b == kNoNode) return kNoNode;
  const auto logic = [&](Op op, NodeId x, NodeId y) {
    return dag.add({.op = op, .dtype = Dtype::Bool, .operands = {x, y, kNoNode}});
  };
  if (node.op == Op::NotEqual) return logic(Op::Xor, a, b);
  if (node.op == Op::Equal) return logic(Op::Xor, logic(Op::Xor, a, b), constant_node(dag, Dtype::Bool, 1));
  return dag.add({.op = Op::Cast, .dtype = Dtype::I32, .operands = {logic(node.op, a, b), kNoNode, kNoNode}});
}

NodeId fold_equality(Dag& dag, const Node& node) {
  const Node a = dag[node.operands[0]];
  const Node b = dag[node.operands[1]];
  if (a.op != Op::Constant || b.op != Op::Constant) return fold_boolean_arithmetic(dag, node);
  const bool are_equal = is_float(a.dtype) ? real_value(a) == real_value(b) : a.immediate == b.immediate;
  return constant_node(dag, Dtype::Bool, are_equal == (node.op == Op::Equal) ? 1 : 0);
}

NodeId fold_logic(Dag& dag, const Node& node) {
  if (node.dtype != Dtype::Bool) return fold_boolean_arithmetic(dag, node);
  for (const int side : {0, 1}) {
    const Node& known = dag[node.operands[side]];
    if (known.op != Op::Constant) continue;
    if (node.op == Op::Xor && known.immediate != 0) continue;
    const bool decides = node.op != Op::Xor && (known.immediate != 0) == (node.op == Op::Or);
    return node.operands[decides ? side : 1 - side];
  }
  return kNoNode;
}

/// The truth of `size >= 0`, if it can be proved either way.
NodeId fold_nonnegative(Dag& dag, Size size) {
  if (proves_nonnegative(size)) return constant_node(dag, Dtype::Bool, 1);
  return proves_nonnegative(-size - 1) ? constant_node(dag, Dtype::Bool, 0) : kNoNode;
}

/// Keeps arithmetic on positions symbolic, so that an index made by arange needs neither a gather nor a check.
NodeId fold_sizes(Dag& dag, const Node& node) {
  if (node.op == Op::Mul && as_size(dag, node.operands[1]).value_or(0).is(1)) return node.operands[0];
  const std::optional<Size> a = as_size(dag, node.operands[0]);
  const std::optional<Size> b = a ? as_size(dag, node.operands[1]) : std::nullopt;
  if (!a || !b) return kNoNode;
  const auto index = [&](Size size) {
    const bool is_safe = is_always_modest(*a) && is_always_modest(*b);
    return is_safe ? dag.add({.op = Op::Index, .dtype = Dtype::I64, .index = size}) : kNoNode;
  };
  const auto is_small = [](Size size) { return size.is_constant() && std::abs(size.hint()) < (1 << 20); };
  switch (node.op) {
    case Op::Add: return index(*a + *b);
    case Op::Sub: return index(*a - *b);
    case Op::Mul: return is_small(*a) || is_small(*b) ? index(*a * *b) : kNoNode;
    case Op::Less: return fold_nonnegative(dag, *b - *a - 1);
    case Op::LessEqual: return fold_nonnegative(dag, *b - *a);
    default: break;
  }
  if (proves_nonnegative(*b - *a)) return node.operands[node.op == Op::Min ? 0 : 1];
  return proves_nonnegative(*a - *b) ? node.operands[node.op == Op::Min ? 1 : 0] : kNoNode;
}

/// Dividing by a power of two and multiplying by its reciprocal round the same real number.
NodeId fold_division(Dag& dag, const Node& node) {
  const Node divisor = dag[node.operands[1]];
  int exponent = 0;
  if (divisor.op != Op::Constant || std::abs(std::frexp(real_value(divisor), &exponent)) != 0.5 ||
      std::abs(exponent) > 100) {
    return kNoNode;
  }
  const NodeId reciprocal = constant_node(dag, node.dtype, constant_bits(node.dtype, 1 / real_value(divisor)));
  return dag.add({.op = Op::Mul, .dtype = node.dtype, .operands = {node.operands[0], reciprocal, kNoNode}});
}

NodeId fold_access(Dag& dag, Node node) {
  const std::optional<Size> offset = as_size(dag, node.data_offset());
  if (!offset) return kNoNode;
  node.index += *offset;
  node.operands[node.op == Op::Store ? 1 : 0] = kNoNode;
  return dag.add(node);
}

}  // namespace

int64_t constant_bits(Dtype dtype, int64_t integer) {
  switch (dtype) {
    case Dtype::Bool: return integer != 0 ? 1 : 0;
    case Dtype::U8: return static_cast<uint8_t>(integer);
    case Dtype::I8: return static_cast<int8_t>(integer);
    case Dtype::I16: return static_cast<int16_t>(integer);
    case Dtype::I32: return static_cast<int32_t>(integer);
    case Dtype::I64: return integer;
    case Dtype::F32: return std::bit_cast<int32_t>(static_cast<float>(integer));
    default: return constant_bits(dtype, static_cast<double>(integer));
  }
}

int64_t constant_bits(Dtype dtype, double real) {
  if (dtype == Dtype::F64) return std::bit_cast<int64_t>(real);
  if (dtype == Dtype::F32) return std::bit_cast<int32_t>(static_cast<float>(real));
  throw std::logic_error("a real constant needs the type f32 or f64");
}

NodeId fold(Dag& dag, const Node& node) {
  switch (node.op) {
    case Op::Index: return node.index.is_constant() ? constant_node(dag, Dtype::I64, node.index.hint()) : kNoNode;
    case Op::Holds: return fold_nonnegative(dag, node.index);
    case Op::Load:
    case Op::Store: return fold_access(dag, node);
    case Op::Div: return fold_division(dag, node);
    case Op::Cast: return fold_cast(dag, node);
    case Op::Bitcast: return fold_bitcast(dag, node);
    case Op::And:
    case Op::Or:
    case Op::Xor: return fold_logic(dag, node);
    case Op::Equal:
    case Op::NotEqual: return fold_equality(dag, node);
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Min:
    case Op::Max:
    case Op::Less:
    case Op::LessEqual: return fold_sizes(dag, node);
    case Op::Select:
      if (node.operands[1] == node.operands[2]) return node.operands[1];
      if (dag[node.operands[0]].op != Op::Constant) return kNoNode;
      return node.operands[dag[node.operands[0]].immediate != 0 ? 1 : 2];
    case Op::Greatest:
    case Op::Least:
    case Op::GreatestNumber:
      return node.domain.is(0) || dag[node.operands[0]].op == Op::Constant ? node.operands[0] : kNoNode;
    case Op::RunningSum: return node.index.is_constant() ? node.operands[0] : kNoNode;
    case Op::Sum:
    case Op::Product:
      return node.domain.is(0) ? dag.add({.op = Op::Cast, .dtype = node.dtype, .operands = node.operands}) : kNoNode;
    default: return kNoNode;
  }
}

}  // namespace wick::ir
