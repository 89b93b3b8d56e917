// A Context owns the expressions of one compile, and hears every assumption that a comparison of Sizes makes.
//
// A compile runs the shape rules twice. The first run only solves: each equality that the rules relied on is used to
// express one symbol by the others. The second starts from those solutions, and every assumption that cannot be
// proved becomes a guard. Only the second run is trusted, so a poor solution costs speed and never correctness.
#pragma once

#include <deque>
#include <span>
#include <tuple>
#include <vector>

#include "support/hash_table.h"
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
  Size abbreviation(Size definition);

  void start_solving() { is_solving_ = true; }
  void stop_solving() { is_solving_ = false; }
  [[nodiscard]] bool is_solving() const { return is_solving_; }
  /// The Size in terms of the symbols that solving left free.
  Size solved(Size size);

  [[nodiscard]] const std::vector<Guard>& guards() const { return guards_; }

  // For the arithmetic of this folder.
  Size intern(Terms terms);
  Size atom(Atom::Kind kind, Size a, Size b);
  void assume(Size size, Relation relation);
  [[nodiscard]] bool has_guard(Size size, Relation relation) const;
  [[nodiscard]] Range guarded_range(const Atom& atom) const { return ranges_[atom.order]; }
  /// The last few Sizes with this factor that are guarded as not negative, and that no range expresses.
  [[nodiscard]] std::span<const Size> inequalities_on(const Atom& atom) const;
  /// Works out an operation once for each state of the guards. The steps of a loop ask the same questions.
  Size remember(Atom::Kind operation, Size a, Size b, absl::FunctionRef<Size()> work_out);
  /// An order of Sizes that does not depend on addresses.
  static bool precedes(Size a, Size b);

 private:
  struct ByTerms {
    using is_transparent = void;
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is used within the caller's expression
    static const Terms& terms(const Terms& given) { return given; }
    static const Terms& terms(const Polynomial* polynomial) { return polynomial->terms; }
    size_t operator()(const auto& key) const {
      uint64_t digest = 0;  // Hashing each word in full would take a tenth of a symbolic compile.
      for (const Term& term : terms(key)) {
        digest = digest * 1'000'003 + term.coefficient;
        for (const Atom* atom : term.factors) digest = digest * 8191 + atom->order + 1;
      }
      return absl::HashOf(digest);
    }
    bool operator()(const auto& a, const auto& b) const { return terms(a) == terms(b); }
  };

  const Atom* intern(Atom atom);
  void solve(Size zero);
  bool solve_linear(Size zero);
  bool solve_divisibility(Size zero);
  void add_guard(Size size, Relation relation);
  void add_inequality(Size nonnegative);
  bool narrow_range(Size size, Relation relation);

  std::deque<Atom> atoms_;
  HashMap<std::tuple<Atom::Kind, int32_t, SizeKey, SizeKey>, const Atom*> atom_table_;
  std::deque<Polynomial> polynomials_;
  HashSet<const Polynomial*, ByTerms, ByTerms> polynomial_table_;
  HashMap<std::tuple<Atom::Kind, SizeKey, SizeKey>, Size> remembered_;

  bool is_solving_ = false;
  HashMap<const Atom*, Size> solutions_;
  HashSet<const Atom*> tentative_;

  std::vector<Guard> guards_;
  HashSet<std::pair<SizeKey, Relation>> guard_table_;
  std::vector<Range> ranges_;  // By the atom's order.
  HashMap<const Atom*, std::vector<Size>> inequalities_;
};

}  // namespace wick
