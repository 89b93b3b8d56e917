#include "guard/slots.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <bit>

#include "graph/operator.h"

namespace wick::detail {
namespace {

/// Writes a stride as another axis's size times its stride where it can, as in any dense layout. Otherwise sizes and
/// strides would be unrelated symbols, and no view of the input could be proved valid.
void relate_strides(std::span<const Size> sizes, std::span<Size> strides) {
  Axes order;
  for (int axis = static_cast<int>(sizes.size()) - 1; axis >= 0; --axis) order.push_back(axis);
  std::ranges::stable_sort(order, {},
                           [&](int axis) { return std::pair(strides[axis].hint(), sizes[axis].hint() > 1); });
  for (int place = 1; place < order.size(); ++place) {
    Size& stride = strides[order[place]];
    for (int inner = place - 1; inner >= 0; --inner) {
      const Size extent = sizes[order[inner]] * strides[order[inner]];
      if (extent.hint() != stride.hint() || stride.hint() < 2) continue;
      stride = extent;
      break;
    }
  }
}

}  // namespace

Slots::Slots(const ops::Graph& graph) : graph_(graph) {
  for (int32_t input = 0; input < std::ssize(graph.inputs); ++input) {
    for (const Kind kind : {Kind::Size, Kind::Stride}) {
      for (int axis = 0; axis < graph.tensors[graph.inputs[input]].rank(); ++axis)
        slots_.push_back({kind, input, axis});
    }
  }
  for (int32_t input = 0; input < std::ssize(graph.alias_sets); ++input) slots_.push_back({Kind::AliasSet, input, 0});
  for (int32_t node = 0; node < std::ssize(graph.nodes); ++node) add_arguments(node);
}

void Slots::add_arguments(int32_t node) {
  const ops::Graph::Node& call = graph_.nodes[node];
  for (int32_t place = 0; place < std::ssize(call.op->argument_names); ++place) {
    const ops::Argument& argument = graph_.arguments[call.first_argument + place];
    if (argument.kind == ops::Argument::Kind::Integer) slots_.push_back({Kind::Integer, node, place});
    if (argument.kind == ops::Argument::Kind::Real) slots_.push_back({Kind::Real, node, place});
    if (argument.kind != ops::Argument::Kind::Integers) continue;
    for (int32_t item = 0; item < argument.count; ++item) slots_.push_back({Kind::Integer, node, place, item});
  }
}

std::vector<Size> Slots::symbolize(Context& context, std::span<const int64_t> values, const std::vector<bool>& changed,
                                   Dynamic policy) const {
  std::vector<Size> sizes;
  for (int32_t slot = 0; slot < std::ssize(slots_); ++slot) {
    const Kind kind = slots_[slot].kind;
    const int64_t value = values[slot];
    const bool is_of_input = kind == Kind::Size || kind == Kind::Stride;
    const bool may_vary =
        policy != Dynamic::Never && (kind == Kind::Integer ? value != INT64_MAX : is_of_input && value >= 2);
    const bool is_expected_to =
        policy == Dynamic::Always && value >= 2 && !(is_of_input && graph_.origins[slots_[slot].owner].is_weight);
    const bool is_symbol = kind == Kind::Real || (may_vary && (changed[slot] || is_expected_to));
    sizes.push_back(is_symbol ? context.symbol(slot, value, !changed[slot]) : value);
  }
  std::span<Size> rest = sizes;
  for (const ops::TensorId input : graph_.inputs) {
    const size_t rank = graph_.tensors[input].rank();
    relate_strides(rest.first(rank), rest.subspan(rank, rank));
    rest = rest.subspan(2 * rank);
  }
  return sizes;
}

void Slots::assume_ranges(std::span<const Size> sizes) const {
  for (const Kind kind : {Kind::Size, Kind::Stride}) {
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      if (slots_[slot].kind == kind && !sizes[slot].is_constant())
        ops::require(sizes[slot] >= (kind == Kind::Size ? 2 : 1));
    }
  }
}

std::string Slots::input_name(int32_t input) const {
  if (graph_.origins[input].argument >= 0) return absl::StrCat("arg", graph_.origins[input].argument);
  return absl::StrCat(graph_.origins[input].is_weight ? "weight" : "input", input);
}

std::string Slots::name(size_t slot) const {
  const auto [kind, owner, place, item] = slots_[slot];
  if (kind == Kind::AliasSet) return absl::StrCat("alias_set(", input_name(owner), ")");
  if (kind == Kind::Size || kind == Kind::Stride) {
    return absl::StrCat(kind == Kind::Size ? "size(" : "stride(", input_name(owner), ", ", place, ")");
  }
  const ops::Operator& op = *graph_.nodes[owner].op;
  return absl::StrCat(op.short_name(), "#", owner, ".", op.argument_names[place],
                      item < 0 ? "" : absl::StrCat("[", item, "]"));
}

std::string Slots::value_text(size_t slot, int64_t value) const {
  return is_real(slot) ? absl::StrCat(std::bit_cast<double>(value)) : absl::StrCat(value);
}

std::string Slots::text(Size size) const {
  return to_string(size, [&](const Atom& symbol) {
    if (symbol.is_abbreviation()) return absl::StrCat("total", symbol.order);
    if (is_real(symbol.index)) return absl::StrCat("bits(", name(symbol.index), ")");
    return symbol.a.is(1) ? name(symbol.index) : absl::StrCat("(", name(symbol.index), " / ", symbol.a.hint(), ")");
  });
}

std::vector<std::string> Slots::describe(std::span<const Size> sizes) const {
  std::vector<std::string> lines;
  const auto list = [&](std::span<const Size> items) {
    return absl::StrJoin(items, ", ", [&](std::string* out, Size size) { *out += text(size); });
  };
  size_t slot = 0;
  for (int32_t input = 0; input < std::ssize(graph_.inputs); ++input) {
    const ops::Tensor& tensor = graph_.tensors[graph_.inputs[input]];
    const size_t rank = tensor.rank();
    lines.push_back(absl::StrCat(input_name(input), " is ", name_of(tensor.dtype), "[", list(sizes.subspan(slot, rank)),
                                 "] with strides [", list(sizes.subspan(slot + rank, rank)), "]"));
    slot += 2 * rank;
  }
  int fixed = 0;
  for (; slot < sizes.size(); ++slot) {
    const Size size = sizes[slot];
    if (size.is_constant() && slots_[slot].kind == Kind::Integer) {
      ++fixed;
    } else if (const std::string value = size.is_constant() ? value_text(slot, size.hint()) : text(size);
               value != name(slot) && (size.is_constant() || !is_real(slot))) {
      lines.push_back(absl::StrCat(name(slot), " == ", value));
    }
  }
  if (fixed > 0) lines.push_back(absl::StrCat("integer arguments that keep their values: ", fixed));
  return lines;
}

}  // namespace wick::detail
