#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/number.h"

namespace wick::detail {

/// The value of a variable that is not known yet.
constexpr int64_t kUnbound = INT64_MIN;

/// A formula over integer variables, such as a size that an export declares.
class Expression {
 public:
  using Term = int32_t;

  Expression() = default;
  explicit Expression(int64_t value) { add_constant(Number::of(value)); }

  // The last term that is added is the whole.
  Term add_constant(Number number) { return add({.kind = Kind::Constant, .number = number}); }
  Term add_variable(int32_t variable) { return add({.kind = Kind::Variable, .variable = variable}); }
  /// Throws Error if that nests too deep.
  Term add_operation(Arithmetic operation, std::span<const Term> operands);

  /// Empty if it needs a variable that is unbound.
  [[nodiscard]] std::optional<Number> evaluate(std::span<const int64_t> variables) const {
    return evaluate(nodes_.back(), variables);
  }
  /// The same, and also empty unless it is a whole number.
  [[nodiscard]] std::optional<int64_t> integer(std::span<const int64_t> variables) const;

  /// The variable that it is, if it is no more than one.
  [[nodiscard]] std::optional<int32_t> as_variable() const {
    return nodes_.back().kind == Kind::Variable ? std::optional(nodes_.back().variable) : std::nullopt;
  }
  /// Whether it is a sum of variables with constant factors, and a constant.
  [[nodiscard]] bool is_linear() const { return degree_of(nodes_.back()) <= 1; }
  /// Each comes once.
  [[nodiscard]] std::vector<int32_t> variables() const;
  /// As Python would write it, where that has a sign for the operation.
  [[nodiscard]] std::string text(std::span<const std::string> names) const { return text(nodes_.back(), names); }

 private:
  enum class Kind : uint8_t { Constant, Variable, Operation };
  struct Node {
    Kind kind;
    Arithmetic operation{};
    int16_t depth = 0;
    int32_t variable = 0;
    Number number{};
    std::array<Term, 3> operands{};
  };

  Term add(const Node& node) {
    nodes_.push_back(node);
    return static_cast<Term>(nodes_.size()) - 1;
  }
  [[nodiscard]] std::optional<Number> evaluate(const Node& node, std::span<const int64_t> variables) const;
  /// As a polynomial, with 2 for anything more.
  [[nodiscard]] int degree_of(const Node& node) const;
  [[nodiscard]] std::string text(const Node& node, std::span<const std::string> names) const;

  std::vector<Node> nodes_;
};

}  // namespace wick::detail
