// A Size is an integer that may be an expression over symbols. It always carries a hint: its value in the call that
// is being traced or compiled. Without symbols it is checked int64_t arithmetic, so one shape rule serves both.
//
// Comparing Sizes answers by the hints and records in the Context what that answer assumed. Code that must not
// create guards uses same(), hint() and the proofs of bounds.h instead.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace wick {

struct Polynomial;

/// A set of loop variables, one bit for each.
using VariableSet = uint64_t;
constexpr int kMaxVariables = 64;

class SizeOverflow : public std::overflow_error {
 public:
  SizeOverflow() : std::overflow_error("a size overflows 64 bits") {}
};

class Size {
 public:
  constexpr Size(int64_t value = 0) : hint_(value) {}  // Implicit, since integers are Sizes.
  constexpr Size(int64_t hint, const Polynomial* polynomial) : hint_(hint), polynomial_(polynomial) {}

  [[nodiscard]] constexpr int64_t hint() const { return hint_; }
  [[nodiscard]] constexpr bool is_constant() const { return polynomial_ == nullptr; }
  [[nodiscard]] constexpr bool is(int64_t value) const { return is_constant() && hint_ == value; }
  [[nodiscard]] constexpr const Polynomial* polynomial() const { return polynomial_; }
  [[nodiscard]] VariableSet variables() const;
  /// The value, with a guard that it never changes.
  [[nodiscard]] int64_t fixed() const;

 private:
  int64_t hint_;
  const Polynomial* polynomial_ = nullptr;
};

/// Whether two Sizes are the same expression. Expressions are canonical and interned, so this is a comparison of
/// pointers.
constexpr bool same(Size a, Size b) { return a.polynomial() == b.polynomial() && a.hint() == b.hint(); }

/// A Size as the key of a hash table.
using SizeKey = std::pair<int64_t, const Polynomial*>;
constexpr SizeKey key_of(Size size) { return {size.hint(), size.polynomial()}; }

namespace symbolic {

[[noreturn]] void throw_overflow();

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw_overflow();
  return sum;
}

inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw_overflow();
  return product;
}

constexpr int64_t floor_quotient(int64_t a, int64_t positive) { return a / positive - (a % positive < 0 ? 1 : 0); }
constexpr int64_t floor_remainder(int64_t a, int64_t positive) {
  return a % positive + (a % positive < 0 ? positive : 0);
}

constexpr bool both_constant(Size a, Size b) { return a.is_constant() && b.is_constant(); }

Size add(Size a, Size b);
Size multiply(Size a, Size b);
bool decide_equal(Size a, Size b);
bool decide_less(Size a, Size b);
Size abbreviate_if_long(Size size);

}  // namespace symbolic

inline Size operator+(Size a, Size b) {
  return symbolic::both_constant(a, b) ? symbolic::checked_add(a.hint(), b.hint()) : symbolic::add(a, b);
}
inline Size operator*(Size a, Size b) {
  return symbolic::both_constant(a, b) ? symbolic::checked_multiply(a.hint(), b.hint()) : symbolic::multiply(a, b);
}
inline Size operator-(Size a) { return a * -1; }
inline Size operator-(Size a, Size b) { return a + -b; }
inline Size& operator+=(Size& a, Size b) { return a = a + b; }
inline Size& operator*=(Size& a, Size b) { return a = a * b; }

/// Division rounds down, and the remainder is never negative. The divisor must be positive.
Size operator/(Size a, Size divisor);
Size operator%(Size a, Size divisor);
Size min(Size a, Size b);
Size max(Size a, Size b);
inline Size ceil_div(Size a, Size divisor) { return (a + divisor - 1) / divisor; }
inline Size clamp(Size a, Size low, Size high) { return min(max(a, low), high); }

/// The same value in a form of bounded length, for whatever a loop of operators can keep adding to. See abbreviation.h.
inline Size abbreviated(Size size) { return size.is_constant() ? size : symbolic::abbreviate_if_long(size); }

inline bool operator==(Size a, Size b) {
  return symbolic::both_constant(a, b) ? a.hint() == b.hint() : symbolic::decide_equal(a, b);
}
inline bool operator<(Size a, Size b) {
  return symbolic::both_constant(a, b) ? a.hint() < b.hint() : symbolic::decide_less(a, b);
}
inline bool operator>(Size a, Size b) { return b < a; }
inline bool operator<=(Size a, Size b) { return !(b < a); }
inline bool operator>=(Size a, Size b) { return !(a < b); }

inline int64_t Size::fixed() const {
  if (!is_constant()) symbolic::decide_equal(*this, hint_);
  return hint_;
}

std::string to_string(Size size);

}  // namespace wick
