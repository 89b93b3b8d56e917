#include "symbolic/evaluator.h"

#include <algorithm>

#include "symbolic/abbreviation.h"

namespace wick {

Formula Evaluator::append(Operation operation, Formula a, Formula b) {
  steps_.push_back({operation, a, b});
  return {.step = static_cast<int32_t>(steps_.size()) - 1};
}

Formula Evaluator::add_atom(const Atom& atom) {
  if (atom.is_abbreviation()) {
    // Oldest first, since a chain of them is too long for recursion.
    const auto is_known = [&](const Atom& other) { return known_.contains(other.alone); };
    for (const Atom* older : abbreviations_in(atom.b, is_known)) add(size_of(older));
    return add(atom.b);
  }
  if (atom.kind == Atom::Kind::Symbol) {
    const Formula slot = append(Operation::Slot, {atom.index}, {});
    return atom.a.is(1) ? slot : append(Operation::Quotient, slot, add(atom.a));
  }
  const Formula a = add(atom.a);
  const Formula b = add(atom.b);
  switch (atom.kind) {
    case Atom::Kind::Quotient: return append(Operation::Quotient, a, b);
    case Atom::Kind::Remainder: return append(Operation::Remainder, a, b);
    case Atom::Kind::Min: return append(Operation::Min, a, b);
    case Atom::Kind::Max: return append(Operation::Max, a, b);
    default: throw std::logic_error("a loop variable is used outside its kernel");
  }
}

Formula Evaluator::add(Size size) {
  if (size.is_constant()) return {size.hint()};
  if (const auto found = known_.find(size.polynomial()); found != known_.end()) return found->second;
  const Terms& terms = size.polynomial()->terms;
  Formula formula;
  if (const Atom* atom = as_atom(size)) {
    formula = add_atom(*atom);
  } else if (terms.size() > 1) {
    formula = append(Operation::Add, add(sum_of({terms.begin(), terms.end() - 1})), add(sum_of({terms.back()})));
  } else {
    const Size first = terms[0].coefficient != 1 ? terms[0].coefficient : size_of(terms[0].factors[0]);
    formula = append(Operation::Multiply, add(first), add(long_divide(size, first).quotient));
  }
  return known_[size.polynomial()] = formula;
}

bool Evaluator::run(std::span<const int64_t> slots, int64_t* values) const {
  int64_t* result = values;
  for (const Step& step : steps_) {
    const int64_t a = step.a(values);
    const int64_t b = step.b(values);
    switch (step.operation) {
      case Operation::Slot: *result = slots[a]; break;
      case Operation::Add:
        if (__builtin_add_overflow(a, b, result)) return false;
        break;
      case Operation::Multiply:
        if (__builtin_mul_overflow(a, b, result)) return false;
        break;
      case Operation::Quotient:
      case Operation::Remainder:
        if (b <= 0) return false;
        *result =
            step.operation == Operation::Quotient ? symbolic::floor_quotient(a, b) : symbolic::floor_remainder(a, b);
        break;
      case Operation::Min: *result = std::min(a, b); break;
      case Operation::Max: *result = std::max(a, b); break;
    }
    ++result;
  }
  return true;
}

}  // namespace wick
