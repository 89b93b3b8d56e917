#include "guard/guard_set.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "runtime/heap_bytes.h"
#include "symbolic/abbreviation.h"
#include "symbolic/condense.h"

namespace wick::detail {
namespace {

std::string text_of(const Slots& slots, const Guard& guard) {
  const Size left = filter_terms(guard.size, [](const Term& term) { return term.coefficient > 0; });
  const Size right = left - guard.size;
  constexpr std::array kRelations{" == ", " != ", " >= "};
  if (left.is_constant() && guard.relation == Relation::NonNegative)
    return absl::StrCat(slots.text(right), " <= ", slots.text(left));
  return absl::StrCat(slots.text(left), kRelations[static_cast<size_t>(guard.relation)], slots.text(right));
}

/// Says what each abbreviation in these Sizes stands for.
void describe_abbreviations(const Slots& slots, std::span<const Size> sizes, std::vector<std::string>& lines) {
  HashSet<const Atom*> described;
  for (const Size size : sizes) {
    for (const Atom* atom : abbreviations_in(size, [&](const Atom& other) { return described.contains(&other); })) {
      described.insert(atom);
      lines.push_back(absl::StrCat(slots.text(size_of(atom)), " stands for ", slots.text(atom->b)));
    }
  }
}

}  // namespace

GuardSet::GuardSet(const Slots& slots, std::span<const Size> sizes, std::span<const Guard> guards)
    : lines_(slots.describe(sizes)) {
  for (int32_t slot = 0; slot < std::ssize(sizes); ++slot) {
    const Size size = sizes[slot];
    constants_.push_back(size.hint());
    constant_masks_.push_back(size.is_constant() ? -1 : 0);
    const Atom* atom = as_atom(size);
    const bool is_free = atom != nullptr && atom->kind == Atom::Kind::Symbol && atom->index == slot && atom->a.is(1);
    if (!size.is_constant() && !is_free) derived_.push_back({slot, evaluator_.add(size), slots.text(size)});
  }
  std::vector<Size> shown(sizes.begin(), sizes.end());
  for (const Guard& guard : condense(guards)) {
    shown.push_back(guard.size);
    conditions_.push_back({evaluator_.add(guard.size), guard.relation, text_of(slots, guard)});
    lines_.push_back(conditions_.back().text);
  }
  describe_abbreviations(slots, shown, lines_);
}

int64_t GuardSet::bytes() const {
  int64_t all = heap_bytes(constants_) + heap_bytes(constant_masks_) + heap_bytes(derived_) + heap_bytes(conditions_) +
                evaluator_.bytes() + heap_bytes(lines_);
  for (const Derived& derived : derived_) all += heap_bytes(derived.text);
  for (const Condition& condition : conditions_) all += heap_bytes(condition.text);
  for (const std::string& line : lines_) all += heap_bytes(line);
  return all;
}

bool GuardSet::Condition::holds(const int64_t* values) const {
  return relation == Relation::NonNegative ? value(values) >= 0 : (value(values) == 0) == (relation == Relation::Zero);
}

bool GuardSet::admits(std::span<const int64_t> slots, std::vector<int64_t>& values) const {
  int64_t differences = 0;
  for (size_t slot = 0; slot < constants_.size(); ++slot)
    differences |= (slots[slot] ^ constants_[slot]) & constant_masks_[slot];
  if (differences != 0) return false;
  if (values.size() < evaluator_.value_count()) values.resize(evaluator_.value_count());
  return evaluator_.run(slots, values.data()) &&
         std::ranges::all_of(
             derived_, [&](const Derived& derived) { return slots[derived.slot] == derived.value(values.data()); }) &&
         std::ranges::all_of(conditions_, [&](const Condition& condition) { return condition.holds(values.data()); });
}

std::string GuardSet::explain_failure(const Slots& names, std::span<const int64_t> slots) const {
  for (size_t slot = 0; slot < constants_.size(); ++slot) {
    if (constant_masks_[slot] == 0 || slots[slot] == constants_[slot]) continue;
    return absl::StrCat(names.name(slot), " was ", names.value_text(slot, constants_[slot]), ", now ",
                        names.value_text(slot, slots[slot]));
  }
  std::vector<int64_t> values(evaluator_.value_count());
  const bool is_evaluated = evaluator_.run(slots, values.data());
  for (const Derived& derived : derived_) {
    if (is_evaluated && slots[derived.slot] != derived.value(values.data())) {
      return absl::StrCat(names.name(derived.slot), " is ", slots[derived.slot], ", which is no longer ", derived.text);
    }
  }
  for (const Condition& condition : conditions_) {
    if (is_evaluated && !condition.holds(values.data()))
      return absl::StrCat("it is no longer true that ", condition.text);
  }
  return "a size is zero or too large for the compiled formulas";
}

}  // namespace wick::detail
