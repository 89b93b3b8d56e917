// Writes a script while eager runs it, so that each step can see the sizes and the data so far.
#pragma once

#include <map>

#include "program.h"
#include "random.h"
#include "script.h"

namespace wick::fuzz {

/// Eager's side of the comparison.
class Oracle {
 public:
  enum class Verdict : uint8_t {
    Ran,
    Unsound,          // The result would not be defined well enough to compare. Nothing has changed.
    Threw,            // Nothing has changed.
    ThrewAfterStart,  // A version counter, say, may have changed.
  };

  virtual ~Oracle() = default;
  virtual void add(const Input& input) = 0;
  /// Sets `result_count`.
  virtual Verdict run(Statement& statement) = 0;
  /// The program goes on after the statement that threw.
  virtual void count_as_caught() = 0;
  [[nodiscard]] virtual Value describe(Id id) const = 0;
  [[nodiscard]] virtual bool has_zero(Id id) const = 0;
};

struct Recipe;

/// Abandons the rest of a step.
struct Rejected {};

inline void require(bool condition) {
  if (!condition) throw Rejected{};
}

class Builder : public Random {
 public:
  using Filter = std::function<bool(const Value&)>;

  Builder(const Program& program, const Call& call, Oracle& oracle);
  Script build() &&;

  // Choices.
  int64_t extent();
  Ints shape(int64_t rank);
  Dtype any_dtype();
  /// Mostly the program's favourite.
  Dtype dtype();
  Dtype real_dtype();
  /// The same throughout a program.
  [[nodiscard]] Dtype product_dtype() const;
  /// It may be negative.
  int64_t axis(const Value& x);
  /// At least one, unless `x` has none.
  Ints axes(const Value& x);
  Number number(Dtype dtype);
  [[nodiscard]] bool is_large() const { return program_.is_large; }
  [[nodiscard]] bool freezes_weights() const { return program_.freezes_weights; }
  void require_room(int64_t elements) const { require(elements <= room_); }

  // Operands: an earlier value where one fits, the latest most often, and otherwise a new argument.
  Value any(int64_t least_rank = 0);
  Value real(int64_t least_rank = 0);
  Value of_rank(int64_t rank, Dtype dtype);
  Value shaped(const Ints& sizes, Dtype dtype);
  /// It broadcasts with `x`, or, if `fits_in`, to `x`.
  Value partner(const Value& x, bool fits_in, std::optional<Dtype> wanted = {});
  /// Its elements are in [least, end).
  Value indices(const Ints& sizes, int64_t least, int64_t end, Dtype dtype = Dtype::I64);
  Value distinct_indices(int64_t count, int64_t end);
  std::optional<Value> find(const Filter& filter);
  Value fresh(const Ints& sizes, Dtype dtype);
  /// A tensor of that dtype that the function captures, the same in each call that asks for the same sizes.
  Value weight(const Ints& sizes, bool is_positive = false);

  // Statements. They return the first result, or the tensor written.
  Value emit(Statement statement);
  Value call(std::string op, Accuracy accuracy, Arguments arguments);
  Value move(std::string op, Arguments arguments) { return call(std::move(op), Accuracy::Moved, std::move(arguments)); }
  Value write(std::string op, Arguments arguments);
  /// If the next statement throws, it stays in the program, which catches the error or ends there.
  void expect_failure() { keeps_failure_ = true; }

  [[nodiscard]] bool has_zero(const Value& x) const { return oracle_.has_zero(x.id); }
  [[nodiscard]] bool has_pointer(const Value& x) const;

 private:
  void run_step(int step, const std::vector<Recipe>& recipes);
  /// The same for each call of the program, except now and then.
  Random wavering();
  Input new_input(const Ints& sizes, Dtype dtype);
  Value add(Input input);
  bool share_storage(Input& input, int64_t count, Random& random) const;
  void choose_lifetimes();

  const Program& program_;
  const Call& call_;
  Oracle& oracle_;
  int64_t most_elements_;  // In a tensor of random shape.
  int64_t room_;           // In any tensor.
  Dtype favourite_ = Dtype::F32;
  Script script_;
  std::map<Id, Value> values_;
  Id next_id_ = 0;
  bool keeps_failure_ = false;
};

inline Value selector(Value x) {
  x.selects = true;
  return x;
}

}  // namespace wick::fuzz
