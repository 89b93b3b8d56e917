#include "model/expression.h"

#include <absl/strings/str_cat.h>
#include <wick/error.h>

#include <algorithm>
#include <cmath>

namespace wick::detail {
namespace {

constexpr int kMostExpressionDepth = 256;

const char* sign_of(Arithmetic operation) {
  switch (operation) {
    case Arithmetic::Add: return " + ";
    case Arithmetic::Subtract: return " - ";
    case Arithmetic::Multiply: return "*";
    case Arithmetic::Divide: return "/";
    case Arithmetic::FloorDivide: return "//";
    case Arithmetic::Remainder: return "%";
    case Arithmetic::Power: return "**";
    default: return nullptr;
  }
}

}  // namespace

Expression::Term Expression::add_operation(Arithmetic operation, std::span<const Term> operands) {
  Node node{.kind = Kind::Operation, .operation = operation};
  std::ranges::copy(operands, node.operands.begin());
  for (const Term operand : operands) node.depth = std::max(node.depth, nodes_[operand].depth);
  if (++node.depth > kMostExpressionDepth)
    throw Error(absl::StrCat("an expression has more than ", kMostExpressionDepth, " levels"));
  return add(node);
}

std::optional<Number> Expression::evaluate(const Node& node, std::span<const int64_t> variables) const {
  if (node.kind == Kind::Constant) return node.number;
  if (node.kind == Kind::Variable) {
    const int64_t value = variables[node.variable];
    return value == kUnbound ? std::nullopt : std::optional(Number::of(value));
  }
  std::array<Number, 3> operands;
  for (size_t which = 0; which < operand_count(node.operation); ++which) {
    const std::optional<Number> operand = evaluate(nodes_[node.operands[which]], variables);
    if (!operand) return std::nullopt;
    // The other branch may divide by zero.
    if (node.operation == Arithmetic::Choose)
      return evaluate(nodes_[node.operands[operand->is_true() ? 1 : 2]], variables);
    operands[which] = *operand;
  }
  return calculate(node.operation, operands);
}

std::optional<int64_t> Expression::integer(std::span<const int64_t> variables) const {
  const std::optional<Number> value = evaluate(variables);
  if (!value || (value->is_real() && value->real != std::trunc(value->real))) return std::nullopt;
  return value->is_real() ? calculate(Arithmetic::Truncate, {&*value, 1}).integer : value->integer;
}

int Expression::degree_of(const Node& node) const {
  if (node.kind != Kind::Operation) return node.kind == Kind::Variable ? 1 : 0;
  int sum = 0;
  int greatest = 0;
  for (const Term operand : std::span(node.operands).first(operand_count(node.operation))) {
    const int degree = degree_of(nodes_[operand]);
    sum += degree;
    greatest = std::max(greatest, degree);
  }
  const bool keeps_degree = node.operation == Arithmetic::Add || node.operation == Arithmetic::Subtract ||
                            node.operation == Arithmetic::Negate;
  return keeps_degree ? greatest : std::min(node.operation == Arithmetic::Multiply ? sum : 2 * sum, 2);
}

std::vector<int32_t> Expression::variables() const {
  std::vector<int32_t> all;
  for (const Node& node : nodes_) {
    if (node.kind == Kind::Variable) all.push_back(node.variable);
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

std::string Expression::text(const Node& node, std::span<const std::string> names) const {
  if (node.kind == Kind::Variable) return names[node.variable];
  if (node.kind == Kind::Constant)
    return node.number.is_real() ? absl::StrCat(node.number.real) : absl::StrCat(node.number.integer);
  const char* sign = sign_of(node.operation);
  std::string all;
  for (size_t which = 0; which < operand_count(node.operation); ++which) {
    const Node& operand = nodes_[node.operands[which]];
    const bool is_bare = operand.kind != Kind::Operation || sign == nullptr || node.operation == Arithmetic::Add;
    if (which > 0) all += sign != nullptr ? sign : ", ";
    absl::StrAppend(&all, is_bare ? "" : "(", text(operand, names), is_bare ? "" : ")");
  }
  return sign != nullptr ? all : absl::StrCat(name_of(node.operation), "(", all, ")");
}

}  // namespace wick::detail
