// One call of a random program, with every size and number filled in.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace wick::fuzz {

enum class Dtype : uint8_t { F32, F64, F16, BF16, I8, U8, I16, I32, I64, Bool };
enum class Format : uint8_t { Contiguous, ChannelsLast };

constexpr bool is_real(Dtype dtype) { return dtype <= Dtype::BF16; }

using Ints = std::vector<int64_t>;
using Id = int;

inline int64_t product(const Ints& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies{});
}

struct Value {
  Id id = -1;  // -1 is the undefined tensor.
  Dtype dtype = Dtype::F32;
  Ints sizes{};
  bool selects = false;  // As an operand, it is an index or a mask and not data.

  [[nodiscard]] int64_t rank() const { return std::ssize(sizes); }
  [[nodiscard]] int64_t numel() const { return product(sizes); }
  [[nodiscard]] int64_t size(int64_t axis) const { return sizes[axis < 0 ? axis + rank() : axis]; }
};
using Values = std::vector<Value>;

struct None {};
/// A scalar that is data, unlike an axis or a size.
struct Number {
  std::variant<int64_t, double, bool> value;
};
using Argument = std::variant<None, Value, Values, Number, int64_t, double, bool, Ints, Dtype, Format, std::string>;
using Arguments = std::vector<Argument>;

/// How far an operator's real results may be from eager's. Other results are always exact.
enum class Accuracy : uint8_t {
  Unrelated,  // Reads no elements.
  Moved,      // Copies, views or converts elements.
  Stepwise,   // Exact but discontinuous, so it takes exact operands only.
  Rounded,    // Exact and continuous.
  Quotient,   // As Rounded, with a pole at zero.
  Extremum,   // As Rounded, and free to choose between 0 and -0.
  Function,   // Within a few ulp of the result.
  Composed,   // Within a few ulp of the operands.
  Sum,        // Grows with the magnitude of each operand, and may add in any order.
  Product,    // A sum of products, held to the accuracy that wick promises for those.
  Attention,
  Interpolated,  // Between neighbours, at positions that are themselves rounded.
  Softmax,
  LogSum,
  Variance,
  Deviation,
  Normalized,  // Its last real argument is the epsilon.
};

enum class Action : uint8_t {
  Call,            // An ATen operator.
  Item,            // full({}, operand.item()).
  RawCopy,         // Reads the operand and fills an `empty` through raw pointers.
  Borrow,          // Reads the operand into a host buffer, keeps the pointer, and wraps it with from_blob.
  TakePointer,     // Keeps the operand's data_ptr().
  TakeOldPointer,  // Keeps a pointer that wick cannot hear of, as one from before the call.
  Poke,            // Writes 1 through the pointer kept for the operand.
  Break,
  Throw,
};

struct Statement {
  Action action = Action::Call;
  std::string op{};  // "name.overload". Arguments that are left out take their defaults.
  Accuracy accuracy = Accuracy::Moved;
  Arguments arguments{};
  std::optional<Value> out{};
  std::string functional{};  // For an in-place or out= pointwise operator, the form that returns a new tensor.
  bool is_write = false;     // Into `out`, or else into the first argument.
  bool is_untraced = false;  // Inside wick::eager.
  bool is_caught = false;    // It throws, and the program goes on.
  Id first_result = 0;
  int result_count = 0;
  std::vector<Id> releases{};  // The values that die after it.

  [[nodiscard]] const Value& subject() const { return out ? *out : std::get<Value>(arguments[0]); }
};

/// Calls `visit` on each defined tensor among the arguments.
inline void for_each_operand(const Statement& statement, const std::function<void(const Value&)>& visit) {
  for (const Argument& argument : statement.arguments) {
    if (const auto* value = std::get_if<Value>(&argument)) visit(*value);
    if (const auto* values = std::get_if<Values>(&argument)) {
      for (const Value& value : *values) {
        if (value.id >= 0) visit(value);
      }
    }
  }
}

/// An argument of the compiled function, or a tensor that it captures.
struct Input {
  Value value;
  Ints strides{};
  int64_t offset = 0;
  Id storage = 0;               // The first input that lies in the same storage.
  std::vector<double> reals{};  // The whole storage, if this is that input.
  std::vector<int64_t> integers{};
  bool is_inference = false;
  bool requires_grad = false;
  bool is_borrowed = false;  // Its storage is from from_blob.
  bool is_result = false;    // Of an earlier compiled call, if its layout allows. Writes to it can then wait.
  uint64_t weight = 0;  // If not 0, it is captured and listed as a weight. Calls share weights with the same number.

  [[nodiscard]] int64_t storage_size() const { return std::ssize(reals) + std::ssize(integers); }
};

struct Script {
  std::vector<Input> inputs;
  std::vector<Statement> statements;
  std::vector<Id> results;
  bool throws = false;  // Its last statement does.
};

}  // namespace wick::fuzz
