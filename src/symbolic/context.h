// A Context owns the expressions of one compile, and hears every assumption that a comparison of Sizes makes.
//
// A compile runs the shape rules twice. The first run only solves: each equality that the rules relied on is used to
// express one symbol by the others. The second starts from those solutions, and every assumption that cannot be
// proved becomes a guard. Only the second run is trusted, so a poor solution costs speed and never correctness.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <deque>
#include <tuple>
#include <vector>

#include "symbolic/bounds.h"
#include "symbolic/polynomial.h"

namespace wick {

enum class Relation : uint8_t { Zero, NonZero, NonNegative };

struct Guard {
  Size size;
  Relation relation;
};

class Context {
 public:
  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// The integer in a slot of the call. A tentative symbol has not been seen to change, and gives way to a constant
  /// where an equality has no other solution.
  Size symbol(int32_t slot, int64_t hint, bool is_tentative = false);
  Size variable(int32_t index, Size extent);

  void start_solving() { is_solving_ = true; }
  void stop_solving() { is_solving_ = false; }
  /// The Size in terms of the symbols that solving left free.
  Size solved(Size size);

  [[nodiscard]] const std::vector<Guard>& guards() const { return guards_; }

  // For the arithmetic of this folder.
  Size intern(Terms terms);
  Size atom(Atom::Kind kind, Size a, Size b);
  void assume(Size size, Relation relation);
  [[nodiscard]] bool has_guard(Size size, Relation relation) const;
  [[nodiscard]] Range guarded_range(const Atom& atom) const { return ranges_[atom.order]; }
  [[nodiscard]] const std::vector<Size>& inequalities() const { return inequalities_; }
  /// An order of Sizes that does not depend on addresses.
  static bool precedes(Size a, Size b);

 private:
  const Atom* intern(Atom atom);
  void solve(Size zero);
  bool solve_linear(Size zero);
  bool solve_divisibility(Size zero);
  void add_guard(Size size, Relation relation);
  bool narrow_range(Size size, Relation relation);

  std::deque<Atom> atoms_;
  absl::flat_hash_map<std::tuple<Atom::Kind, int32_t, SizeKey, SizeKey>, const Atom*> atom_table_;
  absl::node_hash_map<Terms, Polynomial> polynomials_;

  bool is_solving_ = false;
  absl::flat_hash_map<const Atom*, Size> solutions_;
  absl::flat_hash_set<const Atom*> tentative_;

  std::vector<Guard> guards_;
  absl::flat_hash_set<std::pair<SizeKey, Relation>> guard_table_;
  std::vector<Range> ranges_;       // By the atom's order.
  std::vector<Size> inequalities_;  // Sizes guarded as not negative that no range expresses.
};

}  // namespace wick
