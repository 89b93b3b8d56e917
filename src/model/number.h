// Python's arithmetic, which an exported model does on its sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace wick::detail {

struct Number {
  enum class Kind : uint8_t { Boolean, Integer, Real };

  static Number of(bool flag) { return {Kind::Boolean, flag ? 1 : 0, 0}; }
  static Number of(int64_t value) { return {Kind::Integer, value, 0}; }
  static Number of(double value) { return {Kind::Real, 0, value}; }

  [[nodiscard]] bool is_real() const { return kind == Kind::Real; }
  [[nodiscard]] double to_real() const { return is_real() ? real : static_cast<double>(integer); }
  [[nodiscard]] bool is_true() const { return is_real() ? real != 0 : integer != 0; }

  Kind kind = Kind::Integer;
  int64_t integer = 0;
  double real = 0;
};

enum class Arithmetic : uint8_t {
  // Of one operand.
  Same,
  Negate,
  Not,
  Absolute,
  Floor,
  Ceiling,
  Truncate,
  Round,
  ToReal,
  TruncateToReal,
  SquareRoot,
  Log2,
  IsNan,
  // Of two.
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  CeilingDivide,
  Remainder,
  Power,
  Least,
  Greatest,
  ShiftLeft,
  ShiftRight,
  And,
  Or,
  Xor,
  Equal,
  Unequal,
  Less,
  AtMost,
  Greater,
  AtLeast,
  // Of three.
  Choose,
};

constexpr size_t operand_count(Arithmetic operation) {
  if (operation == Arithmetic::Choose) return 3;
  return operation < Arithmetic::Add ? 1 : 2;
}

/// By Python's or SymPy's name for it, with or without its module.
std::optional<Arithmetic> find_arithmetic(std::string_view name);
std::string_view name_of(Arithmetic operation);

/// Throws Error where Python would, and where an integer does not fit 64 bits.
Number calculate(Arithmetic operation, std::span<const Number> operands);

}  // namespace wick::detail
