#include "x86/index_emitter.h"

#include <bit>
#include <ranges>

#include "symbolic/bounds.h"
#include "symbolic/variables.h"

namespace wick::x86 {
namespace {

using asmjit::Support::isInt32;
using asmjit::x86::ptr;

// A displacement has 32 bits, and asmjit lets it wrap. This leaves room to step to the other parts of a vector.
constexpr int64_t kGreatestDisplacement = 1 << 30;

Size without_constant(Size size) { return size - constant_term(size); }

/// The shift of an addressing mode that scales by this much.
std::optional<uint32_t> shift_of(int64_t scale) {
  const bool is_scale = scale == 1 || scale == 2 || scale == 4 || scale == 8;
  return is_scale ? std::optional<uint32_t>(std::countr_zero(static_cast<uint64_t>(scale))) : std::nullopt;
}

/// A term's factors, and its coefficient, that depend on nothing outside `known`.
Size known_factors(const Term& term, VariableSet known) {
  Term part{term.coefficient, {}};
  std::ranges::copy_if(term.factors, std::back_inserter(part.factors),
                       [&](const Atom* atom) { return (atom->variables & ~known) == 0; });
  return sum_of({part});
}

}  // namespace

IndexEmitter::IndexEmitter(Compiler& cc, const ir::Kernel& kernel, const Gp& arguments)
    : cc_(cc), kernel_(kernel), arguments_(arguments), scopes_(1) {}

void IndexEmitter::open(const Atom* variable, const Gp& value) {
  scopes_.push_back({variable->variables});
  scopes_.back().known[{kNoPointer, key_of(size_of(variable))}] = value;
}

Gp IndexEmitter::remember(int pointer, Size size, absl::FunctionRef<Gp()> compute) {
  const Key key{pointer, key_of(size)};
  for (const Scope& scope : scopes_ | std::views::reverse) {
    if (const auto found = scope.known.find(key); found != scope.known.end()) return found->second;
    if ((scope.variable & size.variables()) != 0) break;  // Further out, that variable has another value.
  }
  const Gp value = compute();
  return scopes_.back().known[key] = value;
}

VariableSet IndexEmitter::open_variables() const {
  VariableSet all = 0;
  for (const Scope& scope : scopes_) all |= scope.variable;
  return all;
}

/// The terms without the innermost variable that the Size has.
Size IndexEmitter::outer_part(Size size) const {
  for (const Scope& scope : scopes_ | std::views::reverse) {
    if ((scope.variable & size.variables()) != 0) return known_part(size, ~scope.variable);
  }
  return 0;
}

Gp IndexEmitter::copy(const Gp& value) {
  const Gp result = cc_.newInt64();
  cc_.mov(result, value);
  return result;
}

Gp IndexEmitter::smaller(const Gp& a, const Gp& b) {
  const Gp result = copy(a);
  cc_.cmp(a, b);
  cc_.cmovg(result, b);
  return result;
}

Gp IndexEmitter::to_register(const Mem& address) {
  const Gp result = cc_.newInt64();
  cc_.lea(result, address);
  return result;
}

Mem IndexEmitter::displace(const Mem& address, int64_t bytes) {
  if (isInt32(bytes) && std::abs(address.offset() + bytes) <= kGreatestDisplacement)
    return address.cloneAdjusted(bytes);
  return ptr(to_register(ptr(to_register(address), evaluate(bytes))));
}

Gp IndexEmitter::evaluate(Size size) {
  if (size.is_constant()) {
    const Gp result = cc_.newInt64();
    cc_.mov(result, size.hint());
    return result;
  }
  return remember(kNoPointer, size, [&] {
    if (const Atom* atom = as_atom(size)) return evaluate_atom(*atom);
    return size.polynomial()->terms.size() == 1 ? evaluate_product(size) : evaluate_sum(size);
  });
}

Gp IndexEmitter::evaluate_sum(Size size) {
  if (const int64_t constant = constant_term(size); constant != 0) {
    return to_register(displace(ptr(evaluate(size - constant)), constant));
  }
  Size part = outer_part(size);
  if (part.is(0)) part = sum_of({size.polynomial()->terms.back()});
  const Gp first = evaluate(part);
  return to_register(ptr(first, evaluate(size - part)));
}

Gp IndexEmitter::evaluate_product(Size size) {
  const Term& term = size.polynomial()->terms.front();
  Size part = term.coefficient;
  for (const Scope& scope : scopes_ | std::views::reverse) {
    if ((scope.variable & size.variables()) == 0) continue;
    part = known_factors(term, ~scope.variable);
    break;
  }
  if (part.is(1)) part = size_of(term.factors[0]);
  const Gp rest = evaluate(long_divide(size, part).quotient);
  if (part.is_constant() && isInt32(part.hint())) {
    const Gp result = cc_.newInt64();
    cc_.imul(result, rest, part.hint());
    return result;
  }
  const Gp result = copy(evaluate(part));
  cc_.imul(result, rest);
  return result;
}

Gp IndexEmitter::evaluate_atom(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::Symbol: {
      const Gp result = cc_.newInt64();
      cc_.mov(result,
              argument(ir::Kernel::kFirstPointerArgument + kernel_.pointer_count + kernel_.symbol_number(atom)));
      return result;
    }
    case Atom::Kind::Quotient: return floor_divide(atom.a, atom.b);
    case Atom::Kind::Remainder: {
      const Gp whole = copy(evaluate(atom.a / atom.b));
      cc_.imul(whole, evaluate(atom.b));
      const Gp result = copy(evaluate(atom.a));
      cc_.sub(result, whole);
      return result;
    }
    case Atom::Kind::Min:
    case Atom::Kind::Max: {
      const Gp result = copy(evaluate(atom.a));
      const Gp other = evaluate(atom.b);
      cc_.cmp(result, other);
      atom.kind == Atom::Kind::Min ? cc_.cmovg(result, other) : cc_.cmovl(result, other);
      return result;
    }
    default: throw std::logic_error("a variable is used outside its loop");
  }
}

// For a negative x, the floor of x / d is ~(~x / d).
Gp IndexEmitter::floor_divide(Size dividend, Size divisor) {
  const Gp value = copy(evaluate(dividend));
  if (divisor.is_constant() && std::has_single_bit(static_cast<uint64_t>(divisor.hint()))) {
    cc_.sar(value, std::countr_zero(static_cast<uint64_t>(divisor.hint())));
    return value;
  }
  std::optional<Gp> sign;
  // Other graphs share this code, so it must not rely on what one graph's guards say of a symbol.
  bool needs_guards = false;
  for_each_atom(dividend, [&](const Atom& atom) {
    needs_guards |=
        atom.kind == Atom::Kind::Symbol || (atom.kind == Atom::Kind::Variable && !extent_of(&atom).is_constant());
  });
  if (needs_guards || !proves_nonnegative(dividend)) {
    sign = copy(value);
    cc_.sar(*sign, 63);
    cc_.xor_(value, *sign);
  }
  const Gp quotient =
      divisor.is_constant() ? divide_by_constant(value, divisor.hint()) : divide(value, evaluate(divisor));
  if (sign) cc_.xor_(quotient, *sign);
  return quotient;
}

Gp IndexEmitter::divide(const Gp& dividend, const Gp& divisor) {
  const Gp quotient = copy(dividend);
  cc_.div(evaluate(0), quotient, divisor);
  return quotient;
}

// With the reciprocal rounded up to 64 bits, the product's error stays below one for any 63-bit dividend.
Gp IndexEmitter::divide_by_constant(const Gp& dividend, int64_t divisor) {
  const int bits = std::bit_width(static_cast<uint64_t>(divisor));
  const auto reciprocal = static_cast<int64_t>((__uint128_t{1} << (63 + bits)) / divisor + 1);
  const Gp high = cc_.newInt64();
  cc_.mul(high, evaluate(reciprocal), dividend);
  cc_.shr(high, bits - 1);
  return high;
}

Gp IndexEmitter::base(int pointer, Size bytes) {
  return remember(pointer, bytes, [&] {
    if (bytes.is(0)) {
      const Gp result = cc_.newInt64();
      cc_.mov(result, argument(ir::Kernel::kFirstPointerArgument + pointer));
      return result;
    }
    const Size outer = outer_part(bytes);
    const Gp start = base(pointer, outer);
    return to_register(ptr(start, evaluate(bytes - outer)));
  });
}

Mem IndexEmitter::address(const ir::Instruction& access) {
  const int pointer = static_cast<int>(access.immediate);
  const Size bytes = access.index * bytes_of(access.dtype);
  const Size varying = without_constant(bytes);
  const Size outer = known_part(varying, ~scopes_.back().variable);
  const Size inner = varying - outer;
  const Gp start = base(pointer, outer);
  if (inner.is(0)) return displace(ptr(start), constant_term(bytes));
  const int64_t scale = inner.polynomial()->terms.front().coefficient;
  const std::optional<uint32_t> shift = inner.polynomial()->terms.size() == 1 ? shift_of(scale) : std::nullopt;
  return displace(shift ? ptr(start, evaluate(inner / scale), *shift) : ptr(start, evaluate(inner)),
                  constant_term(bytes));
}

void IndexEmitter::prepare(const ir::Instruction& instruction) {
  Size size = instruction.op == ir::Op::Loop ? extent_of(as_atom(instruction.index)) : instruction.index;
  if (is_access(instruction.op)) size *= bytes_of(instruction.dtype);
  const Size known = without_constant(known_part(size, open_variables()));
  if (is_access(instruction.op)) {
    base(static_cast<int>(instruction.immediate), known);
  } else if (!known.is_constant()) {
    evaluate(known);
  }
  prepare_factors(size - known);
}

void IndexEmitter::prepare_factors(Size size) {
  for (const Term& term : terms_of(size)) {
    if (const Size known = known_factors(term, open_variables()); !known.is_constant()) evaluate(known);
    for (const Atom* atom : term.factors) {
      if (atom->is_leaf() || (atom->variables & ~open_variables()) == 0) continue;
      prepare({.op = ir::Op::Index, .index = atom->a});
      prepare({.op = ir::Op::Index, .index = atom->b});
    }
  }
}

}  // namespace wick::x86
