#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

void view_as_dtype(const Operands& args, Results& results) {
  Layout& result = results.add(args.tensor(0));
  const int from = bytes_of(result.dtype);
  result.dtype = args.dtype(1).value_or(result.dtype);
  const int to = bytes_of(result.dtype);
  if (from == to) return;
  require(result.rank() > 0 && result.strides.back() == 1, "the last axis is not contiguous");
  const auto rescale = [&](Size& count) {
    require(count * from % to == 0, "the layout is not a whole number of the new elements");
    count = count * from / to;
  };
  rescale(result.sizes.back());
  rescale(result.offset);
  for (int axis = 0; axis + 1 < result.rank(); ++axis) rescale(result.strides[axis]);
}

void view(const Operands& args, Results& results) { results.add(reshaped(args.tensor(0), args.sizes(1))); }

// reshape has worked out the strides already. Working them out again ties them to the sizes.
void reshape_alias(const Operands& args, Results& results) {
  require(std::ranges::equal(results.add(reshaped(args.tensor(0), args.sizes(1))).strides, args.sizes(2)));
}

void transpose_matrix(const Operands& args, Results& results) {
  Layout& result = results.add(args.tensor(0));
  require(result.rank() <= 2, "the tensor is not a matrix");
  if (result.rank() == 2) swap_axes(result, 0, 1);
}

void transpose(const Operands& args, Results& results) {
  Layout& result = results.add(args.tensor(0));
  swap_axes(result, args.axis(1, result.rank()), args.axis(2, result.rank()));
}

void permute(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  require(std::cmp_equal(axis_set(args.list(1), self.rank()).count(), self.rank()));
  Layout& result = results.add(self);
  for (int axis = 0; axis < self.rank(); ++axis) {
    const int source = wrap_axis(args.list(1)[axis], self.rank());
    result.sizes[axis] = self.sizes[source];
    result.strides[axis] = self.strides[source];
  }
}

void unsqueeze(const Operands& args, Results& results) {
  Layout& result = results.add(args.tensor(0));
  const int axis = args.axis(1, result.rank() + 1);
  result.strides.insert(axis, axis == result.rank() ? 1 : result.sizes[axis] * result.strides[axis]);
  result.sizes.insert(axis, 1);
}

void remove_axis(Layout& layout, int axis) {
  layout.sizes.erase(axis);
  layout.strides.erase(axis);
}

void squeeze(Layout& layout, AxisSet axes) {
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    if (axes[axis] && layout.sizes[axis] == 1) remove_axis(layout, axis);
  }
}

int existing_axis(const Operands& args, int i) {
  require(args.tensor(0).rank() > 0, "the tensor has no dimensions");
  return args.axis(i, args.tensor(0).rank());
}

void select_slice(const Operands& args, Results& results) {
  const int axis = existing_axis(args, 1);
  const Size size = args.tensor(0).sizes[axis];
  const Size position = args.size(2) < 0 ? args.size(2) + size : args.size(2);
  require(position >= 0 && position < size, "the index is out of range");
  remove_axis(results.add(narrowed(args.tensor(0), axis, position, 1)), axis);
}

void slice(const Operands& args, Results& results) {
  const int axis = existing_axis(args, 1);
  const Size size = args.tensor(0).sizes[axis];
  const auto bound = [&](int i, Size otherwise, Size least) {
    if (!args.has(i)) return otherwise;
    // The greatest integer is how indexing says "to the end". Comparing with it would only add a useless guard.
    if (args.size(i).is(INT64_MAX)) return size;
    const Size position = args.size(i) < 0 ? args.size(i) + size : args.size(i);
    return position < least ? least : (position > size ? size : position);
  };
  const Size start = bound(2, 0, 0);
  const int64_t step = args.size(4).fixed();
  require(step > 0, "the step is not positive");
  Layout& result = results.add(narrowed(args.tensor(0), axis, start, ceil_div(bound(3, size, start) - start, step)));
  result.strides[axis] *= step;
}

void split(const Operands& args, Results& results) {
  const int axis = existing_axis(args, 2);
  const Size length = args.size(1);
  const Size size = args.tensor(0).sizes[axis];
  require(length > 0);
  Size start = 0;
  for (; start + length < size; start += length) results.add(narrowed(args.tensor(0), axis, start, length));
  const bool is_even = (size - start).hint() == length.hint() && size - start == length;
  results.add(narrowed(args.tensor(0), axis, start, is_even ? length : size - start));
}

void split_with_sizes(const Operands& args, Results& results) {
  const int axis = existing_axis(args, 2);
  Size start = 0;
  for (int part = 0; part < args[1].count; ++part) {
    require(args.size(1, part) >= 0, "a size is negative");
    results.add(narrowed(args.tensor(0), axis, start, args.size(1, part)));
    start = abbreviated(start + args.size(1, part));
  }
  require(args[1].count > 0 && start == args.tensor(0).sizes[axis], "the sizes do not add up");
}

void unbind(const Operands& args, Results& results) {
  const int axis = existing_axis(args, 1);
  const int64_t count = args.tensor(0).sizes[axis].fixed();
  for (int64_t position = 0; position < count; ++position)
    remove_axis(results.add(narrowed(args.tensor(0), axis, position, 1)), axis);
}

void diagonal(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const int rows = existing_axis(args, 2);
  const int columns = existing_axis(args, 3);
  require(rows != columns, "an axis is repeated");
  const Size skipped_rows = args.size(1) < 0 ? -args.size(1) : 0;
  const Size skipped_columns = args.size(1) + skipped_rows;
  const Size length = min(self.sizes[rows] - skipped_rows, self.sizes[columns] - skipped_columns);
  Layout& result = results.add(self);
  if (length > 0) result.offset += skipped_rows * self.strides[rows] + skipped_columns * self.strides[columns];
  remove_axis(result, std::max(rows, columns));
  remove_axis(result, std::min(rows, columns));
  result.sizes.push_back(length > 0 ? length : 0);
  result.strides.push_back(self.strides[rows] + self.strides[columns]);
}

void unfold(const Operands& args, Results& results) {
  const int axis = existing_axis(args, 1);
  const Size length = args.size(2);
  const int64_t step = args.size(3).fixed();
  Layout& result = results.add(args.tensor(0));
  require(step > 0 && length >= 0 && length <= result.sizes[axis]);
  result.sizes.push_back(length);
  result.strides.push_back(result.strides[axis]);
  result.sizes[axis] = (result.sizes[axis] - length) / step + 1;
  result.strides[axis] *= step;
}

/// Only within the memory of a dense tensor, since a graph knows no more of an input's storage.
void as_strided(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  Layout& result = results.add(self);
  result.sizes = args.sizes(1);
  result.strides = args.sizes(2);
  const auto is_natural = [](Size number) { return number >= 0; };
  require(result.strides.size() == result.rank() && std::ranges::all_of(result.sizes, is_natural) &&
          std::ranges::all_of(result.strides, is_natural));
  constexpr const char* kOutside = "it may reach outside its operand";
  if (args.has(3)) {
    require(self.offset == 0 && args.size(3) >= 0, kOutside);
    result.offset = args.size(3);
  }
  require(is_dense(self) && !result.is_empty() && result.end_byte() <= self.end_byte(), kOutside);
}

/// The tensor, with the part that a view would show replaced. That view's arguments follow the replacement.
void add_view_scatter(Table& table, const char* name, const ShapeRule& view) {
  const auto part_of = [=](const Operands& args) {
    std::vector<Tensor> part;
    std::vector<Precondition> none;
    part.reserve(1);
    Results results(part, none);
    view(args.without_second(), results);
    return static_cast<const Layout&>(part[0]);
  };
  const auto shape = [=](const Operands& args, Results& results) {
    const Tensor& self = args.tensor(0);
    require(is_dense(self) && self.offset == 0, "eager copies all of its storage");
    require(std::ranges::equal(part_of(args).sizes, args.tensor(1).sizes), "the sizes differ");
    results.add(self);
  };
  table.add(name, shape, [=](const Operands& args, Lowering& l) {
    l.define([&](const Index& index) { return l.element(0, index); });
    l.update({l.unwritten_result().buffer, part_of(args)}, [&](const Index& index) { return l.element(1, index); });
  });
}

}  // namespace

void add_views(Table& table) {
  const auto add = [&](const char* name, ShapeRule shape, Kinship kinship = Kinship::Tracked) {
    Operator& op = table.add(name, std::move(shape));
    op.effect = Effect::View;
    op.kinship = kinship;
  };
  const auto add_with_in_place = [&](const char* name, const char* in_place, const ShapeRule& shape) {
    add(name, shape);
    table.add(in_place, shape).effect = Effect::ChangeView;
  };
  const auto identity = [](const Operands& args, Results& results) { results.add(args.tensor(0)); };

  add("alias", identity);
  add("detach", identity, Kinship::SharesVersion);
  add("view", view);
  add("_unsafe_view", view, Kinship::None);
  add("_reshape_alias", reshape_alias);
  add("view.dtype", view_as_dtype, Kinship::Reinterprets);
  add("permute", permute);
  add("expand", [](const Operands& args, Results& results) { results.add(expanded(args.tensor(0), args.sizes(1))); });
  add("select.int", select_slice);
  add("slice.Tensor", slice);
  add("split.Tensor", split);
  add("unsafe_split.Tensor", split, Kinship::None);
  add("split_with_sizes", split_with_sizes);
  add("unbind.int", unbind);
  add("diagonal", diagonal);
  add("unfold", unfold);
  add("as_strided", as_strided);
  add_view_scatter(table, "select_scatter", select_slice);
  add_view_scatter(table, "slice_scatter", slice);
  add_view_scatter(table, "diagonal_scatter", diagonal);
  table.see_through({"detach_",
                     "alias_copy",
                     "as_strided_copy",
                     "detach_copy",
                     "diagonal_copy",
                     "expand_copy",
                     "permute_copy",
                     "select_copy.int",
                     "slice_copy.Tensor",
                     "split_copy.Tensor",
                     "split_with_sizes_copy",
                     "squeeze_copy",
                     "squeeze_copy.dim",
                     "squeeze_copy.dims",
                     "t_copy",
                     "transpose_copy.int",
                     "unbind_copy.int",
                     "unfold_copy",
                     "unsqueeze_copy",
                     "view_copy"});
  add_with_in_place("t", "t_", transpose_matrix);
  add_with_in_place("transpose.int", "transpose_", transpose);
  add_with_in_place("unsqueeze", "unsqueeze_", unsqueeze);
  add_with_in_place("squeeze", "squeeze_", [](const Operands& args, Results& results) {
    squeeze(results.add(args.tensor(0)), AxisSet().set());
  });
  add_with_in_place("squeeze.dim", "squeeze_.dim", [](const Operands& args, Results& results) {
    squeeze(results.add(args.tensor(0)), AxisSet().set(args.axis(1, args.tensor(0).rank())));
  });
  add_with_in_place("squeeze.dims", "squeeze_.dims", [](const Operands& args, Results& results) {
    squeeze(results.add(args.tensor(0)), axis_set(args.list(1), args.tensor(0).rank()));
  });
}

}  // namespace wick::ops
