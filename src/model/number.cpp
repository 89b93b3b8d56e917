#include "model/number.h"

#include <absl/strings/str_split.h>
#include <wick/error.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace wick::detail {
namespace {

using enum Arithmetic;

constexpr auto kArithmeticNames = std::to_array<std::pair<Arithmetic, std::string_view>>({
    {Same, "pos Identity Integer Float"},
    {Negate, "neg"},
    {Not, "sym_not not_ Not"},
    {Absolute, "abs Abs"},
    {Floor, "floor FloorToInt"},
    {Ceiling, "ceil ceiling CeilToInt"},
    {Truncate, "trunc sym_int int TruncToInt"},
    {Round, "round RoundToInt"},
    {ToReal, "sym_float float ToFloat"},
    {TruncateToReal, "TruncToFloat"},
    {SquareRoot, "sqrt sym_sqrt _sym_sqrt OpaqueUnaryFn_sqrt"},
    {Log2, "log2 _sym_log2 OpaqueUnaryFn_log2"},
    {IsNan, "isnan"},
    {Add, "add Add"},
    {Subtract, "sub"},
    {Multiply, "mul Mul"},
    {Divide, "truediv Rational IntTrueDiv FloatTrueDiv"},
    {FloorDivide, "floordiv FloorDiv CleanDiv"},
    {CeilingDivide, "CeilDiv"},
    {Remainder, "mod Mod PythonMod"},
    {Power, "pow Pow PowByNatural FloatPow"},
    {Least, "min sym_min Min"},
    {Greatest, "max sym_max Max"},
    {ShiftLeft, "lshift LShift"},
    {ShiftRight, "rshift RShift"},
    {And, "and_ And BitwiseFn_bitwise_and"},
    {Or, "or_ Or BitwiseFn_bitwise_or"},
    {Xor, "xor BitwiseFn_bitwise_xor"},
    {Equal, "eq Eq Equality"},
    {Unequal, "ne Ne Unequality"},
    {Less, "lt Lt StrictLessThan"},
    {AtMost, "le Le LessThan"},
    {Greater, "gt Gt StrictGreaterThan"},
    {AtLeast, "ge Ge GreaterThan"},
    {Choose, "sym_ite Where"},
});

[[noreturn]] void fail_to_calculate(const char* cause) { throw Error(c10::str("a calculation on sizes ", cause)); }

void require_fit(bool fits) {
  if (!fits) fail_to_calculate("does not fit 64 bits");
}

int64_t whole_number(double value) {
  require_fit(std::abs(value) < 0x1p63);
  return static_cast<int64_t>(value);
}

int64_t difference_of(int64_t a, int64_t b) {
  require_fit(!__builtin_sub_overflow(a, b, &a));
  return a;
}

int64_t product_of(int64_t a, int64_t b) {
  require_fit(!__builtin_mul_overflow(a, b, &a));
  return a;
}

int64_t floor_quotient_of(int64_t a, int64_t b) {
  if (b == -1) return difference_of(0, a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t power_of(int64_t base, int64_t exponent) {
  int64_t power = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = product_of(power, base);
    if (exponent > 1) base = product_of(base, base);
  }
  return power;
}

template <class T>
T with_sign_of_divisor(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

Number calculate_unary(Arithmetic operation, Number a) {
  const double real = a.to_real();
  const auto rounded = [&](double value) { return Number::of(a.is_real() ? whole_number(value) : a.integer); };
  const auto negated = [&] { return a.is_real() ? Number::of(-real) : Number::of(difference_of(0, a.integer)); };
  switch (operation) {
    case Negate: return negated();
    case Not: return Number::of(!a.is_true());
    case Absolute: return std::signbit(real) ? negated() : a;
    case Floor: return rounded(std::floor(real));
    case Ceiling: return rounded(std::ceil(real));
    case Truncate: return rounded(std::trunc(real));
    case Round: return rounded(std::nearbyint(real));
    case ToReal: return Number::of(real);
    case TruncateToReal: return Number::of(std::trunc(real));
    case IsNan: return Number::of(std::isnan(real));
    case SquareRoot:
    case Log2:
      if (real < 0 || (real == 0 && operation == Log2)) fail_to_calculate("is outside its function's domain");
      return Number::of(operation == Log2 ? std::log2(real) : std::sqrt(real));
    default: return a;
  }
}

template <class T>
bool compare(Arithmetic operation, T a, T b) {
  switch (operation) {
    case Equal: return a == b;
    case Unequal: return a != b;
    case Less: return a < b;
    case AtMost: return a <= b;
    case Greater: return a > b;
    default: return a >= b;
  }
}

double calculate_reals(Arithmetic operation, double a, double b) {
  const auto remainder = [&] { return with_sign_of_divisor(std::fmod(a, b), b); };
  switch (operation) {
    case Add: return a + b;
    case Subtract: return a - b;
    case Multiply: return a * b;
    case Divide: return a / b;
    case FloorDivide: return std::round((a - remainder()) / b);
    case CeilingDivide: return std::ceil(a / b);
    case Remainder: return remainder();
    case Power: return std::pow(a, b);
    case Least: return std::min(a, b);
    case Greatest: return std::max(a, b);
    default: fail_to_calculate("takes the bits of a real");
  }
}

int64_t calculate_integers(Arithmetic operation, int64_t a, int64_t b) {
  if (b < 0 && (operation == ShiftLeft || operation == ShiftRight)) fail_to_calculate("shifts by a negative count");
  switch (operation) {
    case Add: require_fit(!__builtin_add_overflow(a, b, &a)); return a;
    case Subtract: return difference_of(a, b);
    case Multiply: return product_of(a, b);
    case FloorDivide: return floor_quotient_of(a, b);
    case CeilingDivide: return difference_of(0, floor_quotient_of(difference_of(0, a), b));
    case Remainder: return b == -1 ? 0 : with_sign_of_divisor(a % b, b);
    case Power: return power_of(a, b);
    case Least: return std::min(a, b);
    case Greatest: return std::max(a, b);
    case ShiftLeft: return a == 0 ? 0 : product_of(a, power_of(2, b));
    case ShiftRight: return a >> std::min<int64_t>(b, 63);
    case And: return a & b;
    case Or: return a | b;
    default: return a ^ b;
  }
}

}  // namespace

std::optional<Arithmetic> find_arithmetic(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  for (const auto& [operation, names] : kArithmeticNames) {
    for (const std::string_view known : absl::StrSplit(names, ' ')) {
      if (known == name) return operation;
    }
  }
  return std::nullopt;
}

std::string_view name_of(Arithmetic operation) {
  const std::string_view names = kArithmeticNames[static_cast<size_t>(operation)].second;
  return names.substr(0, names.find(' '));
}

Number calculate(Arithmetic operation, std::span<const Number> operands) {
  const Number a = operands[0];
  if (operand_count(operation) == 1) return calculate_unary(operation, a);
  const Number b = operands[1];
  if (operation == Choose) return a.is_true() ? b : operands[2];
  const bool has_real = a.is_real() || b.is_real();
  if (operation >= Equal) {
    return Number::of(has_real ? compare(operation, a.to_real(), b.to_real())
                               : compare(operation, a.integer, b.integer));
  }
  if (operation >= Divide && operation <= Remainder && !b.is_true()) fail_to_calculate("divides by zero");
  if (has_real || operation == Divide || (operation == Power && b.integer < 0))
    return Number::of(calculate_reals(operation, a.to_real(), b.to_real()));
  const int64_t result = calculate_integers(operation, a.integer, b.integer);
  const bool is_logical = operation >= And && a.kind == Number::Kind::Boolean && b.kind == Number::Kind::Boolean;
  return is_logical ? Number::of(result != 0) : Number::of(result);
}

}  // namespace wick::detail
