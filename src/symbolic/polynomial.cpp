#include "symbolic/polynomial.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <iterator>
#include <ranges>

#include "support/budget.h"
#include "symbolic/context.h"

namespace wick {
namespace {

bool is_newer(const Atom* a, const Atom* b) { return a->order > b->order; }

bool leads(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, is_newer);
}

std::optional<Term> divide_term(const Term& term, const Term& divisor) {
  if (divisor.coefficient == -1 && term.coefficient == INT64_MIN) return std::nullopt;
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  if (!std::ranges::includes(term.factors, divisor.factors, is_newer)) return std::nullopt;
  Term quotient{term.coefficient / divisor.coefficient, {}};
  std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(quotient.factors), is_newer);
  return quotient;
}

Division divide_each_term(Size size, const Term& divisor) {
  Terms quotient;
  Terms rest;
  for (const Term& term : terms_of(size)) {
    const std::optional<Term> step = divide_term(term, divisor);
    step ? quotient.push_back(*step) : rest.push_back(term);
  }
  return {sum_of(std::move(quotient)), sum_of(std::move(rest))};
}

std::string atom_text(const Atom& atom, absl::FunctionRef<std::string(const Atom&)> name) {
  if (atom.is_leaf()) return name(atom);
  const auto operand = [&](Size size) {
    const bool is_simple = size.is_constant() || as_atom(size) != nullptr;
    return is_simple ? to_string(size, name) : absl::StrCat("(", to_string(size, name), ")");
  };
  if (atom.kind == Atom::Kind::Quotient || atom.kind == Atom::Kind::Remainder) {
    return absl::StrCat("(", operand(atom.a), atom.kind == Atom::Kind::Quotient ? " / " : " % ", operand(atom.b), ")");
  }
  return absl::StrCat(atom.kind == Atom::Kind::Min ? "min(" : "max(", to_string(atom.a, name), ", ",
                      to_string(atom.b, name), ")");
}

}  // namespace

VariableSet Term::variables() const {
  VariableSet all = 0;
  for (const Atom* factor : factors) all |= factor->variables;
  return all;
}

Terms terms_of(Size size) {
  if (!size.is_constant()) return size.polynomial()->terms;
  return size.hint() == 0 ? Terms{} : Terms{Term{size.hint(), {}}};
}

void normalize(Terms& terms) {
  Budget::spend(1 + 2 * std::ssize(terms));
  std::ranges::sort(terms, leads);
  Terms merged;
  for (Term& term : terms) {
    if (!merged.empty() && merged.back().factors == term.factors) {
      merged.back().coefficient = symbolic::checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
    if (merged.back().coefficient == 0) merged.pop_back();
  }
  terms = std::move(merged);
}

Terms product_of(const Terms& a, const Terms& b) {
  constexpr size_t kMostTerms = 1 << 16;
  if (a.size() * b.size() > kMostTerms) throw OverBudget("a size has more terms than its budget allows");
  Budget::spend(1 + std::ssize(a) * std::ssize(b));
  Terms product;
  for (const Term& left : a) {
    for (const Term& right : b) {
      product.push_back({symbolic::checked_multiply(left.coefficient, right.coefficient), {}});
      std::ranges::merge(left.factors, right.factors, std::back_inserter(product.back().factors), is_newer);
    }
  }
  return product;
}

Size sum_of(Terms terms) {
  normalize(terms);
  if (terms.empty()) return 0;
  if (terms.front().factors.empty()) return terms.front().coefficient;
  Context& context = *terms.front().factors.front()->context;
  return context.intern(std::move(terms));
}

const Atom* as_atom(Size size) {
  if (size.is_constant()) return nullptr;
  const Terms& terms = size.polynomial()->terms;
  const bool is_atom = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return is_atom ? terms[0].factors[0] : nullptr;
}

int64_t constant_term(Size size) {
  if (size.is_constant()) return size.hint();
  const Term& last = size.polynomial()->terms.back();
  return last.factors.empty() ? last.coefficient : 0;
}

absl::InlinedVector<const Atom*, 8> distinct_factors(Size size) {
  absl::InlinedVector<const Atom*, 8> atoms;
  if (size.is_constant()) return atoms;
  for (const Term& term : size.polynomial()->terms) {
    Budget::spend(1 + std::ssize(atoms) / 16);
    for (const Atom* atom : term.factors) {
      if (std::ranges::find(atoms, atom) == atoms.end()) atoms.push_back(atom);
    }
  }
  return atoms;
}

Size filter_terms(Size size, absl::FunctionRef<bool(const Term&)> keep) {
  Terms kept;
  std::ranges::copy_if(terms_of(size), std::back_inserter(kept), keep);
  return sum_of(std::move(kept));
}

void for_each_atom(Size size, absl::FunctionRef<void(const Atom&)> visit) {
  if (size.is_constant()) return;
  Budget::spend(1 + std::ssize(size.polynomial()->terms) / 4);
  for (const Term& term : size.polynomial()->terms) {
    for (const Atom* atom : term.factors) {
      if (!atom->is_leaf()) {
        for_each_atom(atom->a, visit);
        for_each_atom(atom->b, visit);
      }
      visit(*atom);
    }
  }
}

Size rebuild(Atom::Kind kind, Size a, Size b) {
  switch (kind) {
    case Atom::Kind::Quotient: return a / b;
    case Atom::Kind::Remainder: return a % b;
    case Atom::Kind::Min: return min(a, b);
    default: return max(a, b);
  }
}

Size substitute(Size size, absl::FunctionRef<Size(const Atom&)> leaf) {
  if (size.is_constant()) return size;
  Budget::spend(std::ssize(size.polynomial()->terms));
  Size sum = 0;
  for (const Term& term : size.polynomial()->terms) {
    Size product = term.coefficient;
    for (const Atom* atom : term.factors) {
      product *=
          atom->is_leaf() ? leaf(*atom) : rebuild(atom->kind, substitute(atom->a, leaf), substitute(atom->b, leaf));
    }
    sum += product;
  }
  return sum;
}

Division long_divide(Size size, Size divisor) {
  const Terms divisor_terms = terms_of(divisor);
  if (divisor_terms.size() == 1) return divide_each_term(size, divisor_terms.front());
  Terms remaining = terms_of(size);
  Terms quotient;
  Terms rest;
  while (!remaining.empty()) {
    if (const std::optional<Term> step = divide_term(remaining.front(), divisor_terms.front())) {
      quotient.push_back(*step);
      const Terms taken =
          product_of({Term{symbolic::checked_multiply(step->coefficient, -1), step->factors}}, divisor_terms);
      remaining.insert(remaining.end(), taken.begin(), taken.end());
      normalize(remaining);
    } else {
      rest.push_back(remaining.front());
      remaining.erase(remaining.begin());
    }
  }
  return {sum_of(std::move(quotient)), sum_of(std::move(rest))};
}

std::optional<Size> divide_exactly(Size size, Size divisor) {
  const Division division = long_divide(size, divisor);
  return division.rest.is(0) ? std::optional(division.quotient) : std::nullopt;
}

std::string to_string(Size size, absl::FunctionRef<std::string(const Atom&)> name) {
  if (size.is_constant()) return absl::StrCat(size.hint());
  Budget::spend(4 * std::ssize(size.polynomial()->terms));
  std::string text;
  for (const Term& term : size.polynomial()->terms) {
    const bool is_negative = term.coefficient < 0;
    if (!text.empty()) text += is_negative ? " - " : " + ";
    if (text.empty() && is_negative) text += "-";
    const auto bits = static_cast<uint64_t>(term.coefficient);
    const uint64_t magnitude = is_negative ? 0 - bits : bits;
    const char* separator = "";
    if (magnitude != 1 || term.factors.empty()) {
      absl::StrAppend(&text, magnitude);
      separator = "*";
    }
    for (const Atom* factor : term.factors | std::views::reverse) {
      absl::StrAppend(&text, std::exchange(separator, "*"), atom_text(*factor, name));
    }
  }
  return text;
}

std::string to_string(Size size) {
  return to_string(size, [](const Atom& atom) {
    if (atom.is_abbreviation()) return absl::StrCat("t", atom.order);
    return absl::StrCat(atom.kind == Atom::Kind::Symbol ? "s" : "i", atom.index);
  });
}

}  // namespace wick
