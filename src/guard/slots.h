// What each integer slot of a graph is, and which of them become symbols.
#pragma once

#include <wick/options.h>

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "symbolic/context.h"

namespace wick::detail {

class Slots {
 public:
  explicit Slots(const ops::Graph& graph);

  /// A Size for each slot: its value, or a symbol if `changed` or the policy asks for one. Sizes 0 and 1 stay
  /// constant, since they decide broadcasting and layout. A real is always a symbol.
  [[nodiscard]] std::vector<Size> symbolize(Context& context, std::span<const int64_t> values,
                                            const std::vector<bool>& changed, Dynamic policy) const;
  /// Guards what symbolize() took for granted.
  void assume_ranges(std::span<const Size> sizes) const;

  [[nodiscard]] bool is_real(size_t slot) const { return slots_[slot].kind == Kind::Real; }
  /// Such as "arg0" or "weight3".
  [[nodiscard]] std::string input_name(int32_t input) const;
  /// Such as "size(arg0, 1)" or "view#3.size[0]".
  [[nodiscard]] std::string name(size_t slot) const;
  [[nodiscard]] std::string value_text(size_t slot, int64_t value) const;
  /// With each symbol named after its slot.
  [[nodiscard]] std::string text(Size size) const;
  /// What the slots must be: a line for each input, and one for each integer that follows from others.
  [[nodiscard]] std::vector<std::string> describe(std::span<const Size> sizes) const;

 private:
  enum class Kind : uint8_t { Size, Stride, AliasSet, Integer, Real };
  struct Slot {
    Kind kind;
    int32_t owner;  // An input or a node.
    int32_t place;  // An axis or an argument.
    int32_t item = -1;
  };

  void add_arguments(int32_t node);

  const ops::Graph& graph_;
  std::vector<Slot> slots_;
};

}  // namespace wick::detail
