// The canonical form behind a Size: a sum of products of atoms, with like terms merged and a fixed order.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <optional>
#include <string>

#include "symbolic/size.h"

namespace wick {

class Context;

/// A factor that polynomial arithmetic cannot look into.
struct Atom {
  enum class Kind : uint8_t {
    Symbol,    // The integer in slot `index` of a call, divided by the constant `a`. Or an abbreviation of `b`.
    Variable,  // Loop variable `index`, which runs from 0 to below `a`.
    Quotient,
    Remainder,
    Min,
    Max,
  };

  static constexpr int32_t kAbbreviation = INT32_MAX;  // In place of a slot.

  Kind kind;
  int32_t index = 0;
  Size a{};
  Size b{};
  int32_t order = 0;  // Of creation. It fixes the order of factors and terms.
  int64_t hint = 0;
  VariableSet variables = 0;
  Context* context = nullptr;
  const Polynomial* alone = nullptr;  // It, and nothing else.

  [[nodiscard]] bool is_leaf() const { return kind == Kind::Symbol || kind == Kind::Variable; }
  [[nodiscard]] bool is_abbreviation() const { return index == kAbbreviation; }
};

using Factors = absl::InlinedVector<const Atom*, 3>;

struct Term {
  int64_t coefficient;
  Factors factors;

  [[nodiscard]] VariableSet variables() const;
  bool operator==(const Term&) const = default;
};

using Terms = absl::InlinedVector<Term, 4>;

/// Of the quotients, remainders, minima and maxima in a Size that depend on loop variables.
struct Intricacy {
  int count = 0;  // With each repetition. A division by a symbol counts twice.
  int depth = 0;  // Of one inside another.
};

/// Terms in graded order: the leading term comes first, and the constant last.
struct Polynomial {
  Terms terms;
  VariableSet variables = 0;
  int64_t hint = 0;
  int length = 0;  // The atoms that it would take to write it out.
  Intricacy intricacy{};

  [[nodiscard]] Context& context() const { return *terms.front().factors.front()->context; }
};

Terms terms_of(Size size);
/// Sorts the terms and merges like ones.
void normalize(Terms& terms);
Terms product_of(const Terms& a, const Terms& b);
Size sum_of(Terms terms);
inline Size size_of(const Atom* atom) { return {atom->hint, atom->alone}; }
inline Intricacy intricacy_of(Size size) { return size.is_constant() ? Intricacy{} : size.polynomial()->intricacy; }
/// The atom, if the Size is nothing else.
const Atom* as_atom(Size size);
int64_t constant_term(Size size);
/// The factors of its terms, each once.
absl::InlinedVector<const Atom*, 8> distinct_factors(Size size);

/// The sum of the terms that `keep` accepts.
Size filter_terms(Size size, absl::FunctionRef<bool(const Term&)> keep);
/// Visits every atom, operands before the atom that uses them.
void for_each_atom(Size size, absl::FunctionRef<void(const Atom&)> visit);
/// Replaces symbols and variables at once, and simplifies the result.
Size substitute(Size size, absl::FunctionRef<Size(const Atom&)> leaf);
/// Applies an atom's operation to other operands.
Size rebuild(Atom::Kind kind, Size a, Size b);

struct Division {
  Size quotient;
  Size rest;
};
/// Long division: size == quotient * divisor + rest, where the divisor's leading term divides no term of the rest.
Division long_divide(Size size, Size divisor);
std::optional<Size> divide_exactly(Size size, Size divisor);

/// Prints with `name` for the symbols and variables.
std::string to_string(Size size, absl::FunctionRef<std::string(const Atom&)> name);

}  // namespace wick
