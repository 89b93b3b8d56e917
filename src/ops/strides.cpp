#include "ops/strides.h"

namespace wick::ops {
namespace {

/// Axes from the innermost out.
Axes order_of(MemoryFormat format, int rank) {
  Axes order = last_axis_first(rank);
  if (format == MemoryFormat::Contiguous) return order;
  require(format != MemoryFormat::Preserve && rank == (format == MemoryFormat::ChannelsLast ? 4 : 5),
          "the memory format does not suit the rank");
  order.erase(rank - 2);
  order.insert(0, 1);
  return order;
}

bool is_dense_in_order(const Layout& layout, const Axes& order) {
  Size expected = 1;
  for (const int axis : order) {
    if (layout.sizes[axis] == 1) continue;
    if (layout.strides[axis] != expected) return false;
    expected *= layout.sizes[axis];
  }
  return true;
}

/// Positive if axis `a` belongs outside axis `b`, negative if inside, and zero if no operand says.
int compare_axes(int a, int b, const Sizes& sizes, std::span<const Sizes> strides) {
  for (const Sizes& operand : strides) {
    if (operand[a] == 0 || operand[b] == 0) continue;
    if (operand[a] < operand[b]) return -1;
    if (operand[a] > operand[b] || sizes[a] > sizes[b]) return 1;
  }
  return 0;
}

/// An insertion sort that steps over pairs with no order. Which sort it is shows in the result, so it is eager's.
Axes order_by_strides(const Sizes& sizes, std::span<const Sizes> strides) {
  Axes order = last_axis_first(sizes.size());
  for (int next = 1; next < order.size(); ++next) {
    int moving = next;
    for (int place = next - 1; place >= 0; --place) {
      const int comparison = compare_axes(order[place], order[moving], sizes, strides);
      if (comparison < 0) break;
      if (comparison > 0) std::swap(order[place], order[std::exchange(moving, place)]);
    }
  }
  return order;
}

Axes operand_order(const Layout& result, std::span<const Layout* const> operands) {
  std::array<Sizes, kMaxRank + 1> strides;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Layout& operand = *operands[i];
    strides[i] = Sizes(result.rank() - operand.rank(), 0);
    for (int axis = 0; axis < operand.rank(); ++axis) {
      const bool is_broadcast = operand.sizes[axis] == 1 && result.sizes[strides[i].size()] != 1;
      strides[i].push_back(is_broadcast ? 0 : operand.strides[axis]);
    }
  }
  return order_by_strides(result.sizes, std::span(strides).first(operands.size()));
}

bool has_unusual_symbolic_strides(const Layout* layout) {
  return !(are_constant(layout->sizes) && are_constant(layout->strides)) && !has_plain_strides(*layout);
}

/// For operands of one shape.
bool follow_common_layout(Layout& result, std::span<const Layout* const> operands) {
  const auto all = [&](auto has_property) {
    return std::ranges::all_of(operands, [&](const Layout* operand) { return has_property(*operand); });
  };
  const Layout& first = *operands.front();
  if (all(is_contiguous)) {
    result = dense(result.dtype, result.sizes);
  } else if (first.rank() == 4 && all(is_channels_last)) {
    result = dense(result.dtype, result.sizes, MemoryFormat::ChannelsLast);
  } else if (all(is_dense) &&
             all([&](const Layout& other) { return std::ranges::equal(other.strides, first.strides); })) {
    result.strides = first.strides;
  } else {
    return false;
  }
  return true;
}

/// Equates the products of each run of sizes from one end that the two shapes have in common, and removes those runs.
/// That is how a size which the host computed, such as H / 7, is tied to the size that it came from.
void relate_from_end(Sizes& from, Sizes& to, bool from_back) {
  while (true) {
    std::array<Sizes*, 2> sides{&from, &to};
    std::array<Size, 2> products{1, 1};
    std::array<int, 2> taken{0, 0};
    do {
      const int side = taken[0] == 0 || (taken[1] != 0 && products[0].hint() < products[1].hint()) ? 0 : 1;
      const Sizes& sizes = *sides[side];
      if (taken[side] == sizes.size()) return;
      const Size size = sizes[from_back ? sizes.size() - 1 - taken[side] : taken[side]];
      if (size.hint() < 0) return;
      products[side] *= size;
      ++taken[side];
    } while (taken[1] == 0 || products[0].hint() != products[1].hint());
    require(products[0] == products[1]);
    for (const int side : {0, 1}) {
      while (taken[side]-- > 0) sides[side]->erase(from_back ? sides[side]->size() - 1 : 0);
    }
  }
}

Sizes without_ones(const Sizes& sizes) {
  Sizes rest;
  for (const Size size : sizes) {
    if (size != 1) rest.push_back(size);
  }
  return rest;
}

Sizes resolve_sizes(const Layout& source, Sizes sizes) {
  int unknown = -1;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] >= 0) continue;
    require(sizes[axis] == -1 && unknown < 0, "a size is negative");
    unknown = axis;
  }
  Sizes from = without_ones(source.sizes);
  Sizes to = without_ones(sizes);
  if (!source.is_empty() && !(are_constant(from) && are_constant(to))) {
    relate_from_end(from, to, true);
    relate_from_end(from, to, false);
  }
  constexpr const char* kMismatch = "the sizes do not match the number of elements";
  if (unknown < 0) {
    require(product(from) == product(to), kMismatch);
  } else {
    const Size known = -product(to);
    require(known > 0 && product(from) % known == 0, kMismatch);
    sizes[unknown] = product(from) / known;
  }
  return sizes;
}

}  // namespace

Layout dense(Dtype dtype, const Sizes& sizes, MemoryFormat format) {
  for (const Size size : sizes) require(size >= 0, "a size is negative");
  Layout layout;
  layout.dtype = dtype;
  layout.sizes = sizes;
  set_dense_strides(layout, order_of(format, sizes.size()), format == MemoryFormat::Contiguous);
  return layout;
}

Layout dense_like(const Layout& source, Dtype dtype, MemoryFormat format) {
  if (format != MemoryFormat::Preserve) return dense(dtype, source.sizes, format);
  Layout layout = source;
  layout.dtype = dtype;
  layout.offset = 0;
  if (!is_dense(source)) set_dense_strides(layout, order_by_strides(source.sizes, {&source.strides, 1}), true);
  return layout;
}

MemoryFormat suggested_format(const Layout& layout) {
  if (layout.rank() != 4 && layout.rank() != 5) return MemoryFormat::Contiguous;
  const MemoryFormat format = channels_last_for(layout.rank());
  if (layout.strides[1] == 0) return MemoryFormat::Contiguous;
  Size least = 0;
  for (const int axis : order_of(format, layout.rank())) {
    // With nothing but a batch axis, the strides are ambiguous and count as contiguous.
    const bool is_ambiguous = axis == 0 && least == layout.strides[1];
    if (layout.sizes[axis] == 0 || layout.strides[axis] < least || is_ambiguous) return MemoryFormat::Contiguous;
    least = layout.strides[axis] * layout.sizes[axis];
  }
  return format;
}

bool has_plain_strides(const Layout& layout) {
  Size expected = 1;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    if (!same(layout.strides[axis], expected) || layout.sizes[axis] == 0) return false;
    expected *= layout.sizes[axis];
  }
  return true;
}

bool is_contiguous(const Layout& layout) {
  return layout.is_empty() || is_dense_in_order(layout, last_axis_first(layout.rank()));
}

bool is_channels_last(const Layout& layout) {
  return (layout.rank() == 4 || layout.rank() == 5) &&
         is_dense_in_order(layout, order_of(channels_last_for(layout.rank()), layout.rank()));
}

bool is_dense(const Layout& layout) {
  if (is_contiguous(layout)) return true;
  Axes order = last_axis_first(layout.rank());
  std::ranges::sort(order, [&](int a, int b) {
    if (layout.sizes[a] == 1 || layout.sizes[b] == 1) return layout.sizes[a] != 1;
    return layout.strides[a] < layout.strides[b];
  });
  return is_dense_in_order(layout, order);
}

void broadcast(Sizes& sizes, const Sizes& other) {
  while (sizes.size() < other.size()) sizes.insert(0, 1);
  const int lead = sizes.size() - other.size();
  for (int axis = 0; axis < other.size(); ++axis) {
    Size& size = sizes[lead + axis];
    if (same(size, other[axis]) || other[axis] == 1) continue;
    require(size == 1 || size == other[axis], "the sizes do not broadcast");
    if (size.hint() == 1 || other[axis].is_constant()) size = other[axis];
  }
}

void follow_operands(Layout& result, std::span<const Layout* const> operands) {
  const auto has_result_sizes = [&](const Layout* operand) { return std::ranges::equal(operand->sizes, result.sizes); };
  const auto is_outermost_first = [](const Axes& order) { return std::ranges::is_sorted(order, std::greater{}); };
  // Asking whether a slice is contiguous would tie its size to its stride. In the usual order the answer is of no use.
  const bool skips_question = std::ranges::any_of(operands, has_unusual_symbolic_strides) &&
                              is_outermost_first(operand_order(result, operands));
  if (!skips_question && std::ranges::all_of(operands, has_result_sizes) && follow_common_layout(result, operands))
    return;
  const Axes order = operand_order(result, operands);
  set_dense_strides(result, order, is_outermost_first(order));
}

Layout expanded(const Layout& source, const Sizes& sizes) {
  const int lead = sizes.size() - source.rank();
  require(lead >= 0, "it has fewer sizes than the tensor has dimensions");
  Layout result = source;
  result.sizes = result.strides = sizes;
  for (int axis = sizes.size() - 1; axis >= 0; --axis) {
    const bool is_new = axis < lead;
    const Size size = is_new ? 1 : source.sizes[axis - lead];
    if (sizes[axis] < 0) {
      require(sizes[axis] == -1 && !is_new, "a size is negative");
      result.sizes[axis] = size;
    }
    if (source.rank() == 0 || (size == 1 && result.sizes[axis] != 1)) {
      result.strides[axis] = 0;
    } else {
      require(size == result.sizes[axis], "the sizes do not broadcast");
      result.strides[axis] = is_new ? result.sizes[axis + 1] * result.strides[axis + 1] : source.strides[axis - lead];
    }
  }
  return result;
}

Layout reshaped(const Layout& source, const Sizes& sizes) {
  Layout result = source;
  result.sizes = resolve_sizes(source, sizes);
  if (source.rank() == 0 || source.is_empty()) {
    if (!std::ranges::equal(source.sizes, result.sizes)) result.strides = dense(result.dtype, result.sizes).strides;
    return result;
  }
  // Each run of axes that memory walks as one must become a whole number of the new axes.
  constexpr const char* kNeedsCopy = "the strides do not allow that view";
  result.strides = result.sizes;
  int axis = result.rank() - 1;
  for (int first = source.rank() - 1; first >= 0; --first) {
    const Size step = source.strides[first];
    Size run = source.sizes[first];
    while (first > 0 && (source.sizes[first - 1] == 1 || source.strides[first - 1] == run * step))
      run *= source.sizes[--first];
    Size covered = 1;
    for (; axis >= 0 && (covered < run || result.sizes[axis] == 1); --axis) {
      result.strides[axis] = covered * step;
      covered *= result.sizes[axis];
    }
    require(covered == run, kNeedsCopy);
  }
  require(axis < 0, kNeedsCopy);
  return result;
}

Layout at_least_1d(const Layout& source) {
  Layout layout = source;
  if (layout.rank() == 0) layout.sizes = layout.strides = {1};
  return layout;
}

void swap_axes(Layout& layout, int a, int b) {
  if (a == b) return;
  std::swap(layout.sizes[a], layout.sizes[b]);
  std::swap(layout.strides[a], layout.strides[b]);
}

Layout narrowed(const Layout& source, int axis, Size start, Size length) {
  Layout result = source;
  result.offset = abbreviated(source.offset + start * source.strides[axis]);
  result.sizes[axis] = abbreviated(length);
  return result;
}

}  // namespace wick::ops
