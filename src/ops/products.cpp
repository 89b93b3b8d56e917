// Matrix products. The product itself is a stage of its own, and what is added to it fuses with whatever follows.
#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

/// The ranks of the two factors. A vector stands for one row on the left, and for one column on the right.
struct Ranks {
  int left;
  int right;
};

/// `left` is the argument with the first factor.
Layout product_layout(const Operands& args, int left, Ranks ranks) {
  const Tensor& a = args.tensor(left);
  const Tensor& b = args.tensor(left + 1);
  require(a.dtype == Dtype::F32 && b.dtype == Dtype::F32, "only products of float32 are compiled");
  require(a.rank() == ranks.left && b.rank() == ranks.right &&
              a.sizes.back() == b.sizes[std::max(ranks.right - 2, 0)] && (ranks.left < 3 || a.sizes[0] == b.sizes[0]),
          "the sizes do not match");
  require(a.sizes.back() != 0, "it sums nothing");
  Sizes sizes = a.sizes;
  sizes.erase(sizes.size() - 1);
  if (ranks.right > 1) sizes.push_back(b.sizes.back());
  return dense(Dtype::F32, sizes);
}

View transposed(View view) {
  const int last = view.layout.rank() - 1;
  swap_axes(view.layout, last - 1, last);
  return view;
}

View as_row(View vector) {
  vector.layout.sizes.insert(0, 1);
  vector.layout.strides.insert(0, 0);
  return vector;
}

/// Tiles would take a cache line for each element of a batch whose members lie between each other.
View with_whole_matrices(Lowering& l, const View& view) {
  const Layout& layout = view.layout;
  const auto step = [&](int axis) { return layout.sizes[axis].hint() > 1 ? layout.strides[axis].hint() : INT64_MAX; };
  if (layout.rank() < 3 || step(0) == 0 || step(0) >= std::min(step(1), step(2))) return view;
  return l.stored(layout.sizes, [&](const Index& index) { return l.load(view, index); });
}

/// A batch with one right operand is one product, if its rows are evenly spaced.
void merge_batch(Layout& left, Layout& right) {
  if (left.rank() < 3 || !right.strides[0].is(0) || !same(left.strides[0], left.sizes[1] * left.strides[1])) return;
  left.sizes[1] *= left.sizes[0];
  for (Layout* layout : {&left, &right}) {
    layout->sizes.erase(0);
    layout->strides.erase(0);
  }
}

View multiply(Lowering& l, View left, View right) {
  left = with_whole_matrices(l, left);
  right = with_whole_matrices(l, right);
  merge_batch(left.layout, right.layout);
  if (left.layout.rank() == 1) left = as_row(left);
  if (right.layout.rank() == 1) right = transposed(as_row(right));
  // The lanes run across columns, so a single column does better as a single row.
  if (right.layout.sizes.back().is(1)) left = transposed(std::exchange(right, transposed(left)));
  Sizes sizes = left.layout.sizes;
  sizes.back() = right.layout.sizes.back();
  if (left.layout.sizes.back().is(1)) {  // With nothing to add up, it is a kernel like any other.
    const View outer =
        l.temporary(sizes, [&](const Index& index) { return l.load(left, index) * l.load(right, index) + 0; });
    return {outer.buffer, dense(Dtype::F32, l.result().sizes)};
  }
  const View target = l.allocate(dense(Dtype::F32, sizes));
  l.multiply({target, left, right});
  return {target.buffer, dense(Dtype::F32, l.result().sizes)};
}

void add_product(Table& table, const char* name, Ranks ranks) {
  table.add(
      name, [=](const Operands& args, Results& results) { results.add(product_layout(args, 0, ranks)); },
      [](const Operands&, Lowering& l) { l.adopt(multiply(l, l.view(0), l.view(1))); });
}

/// beta * self + alpha * (a @ b). With a beta of zero, eager does not look at self.
void add_biased_product(Table& table, const char* name, Ranks ranks) {
  const auto shape = [=](const Operands& args, Results& results) {
    require(args.tensor(0).dtype == Dtype::F32, "the dtypes differ");
    expanded(args.tensor(0), results.add(product_layout(args, 1, ranks)).sizes);
    const auto is_ordinary = [&](int i) { return std::isnormal(static_cast<float>(args.scalar(i).hint())); };
    require((is_ordinary(3) || args.scalar(3).bits.hint() == 0) && is_ordinary(4), "a factor is unusual");
  };
  table.add(name, shape, [](const Operands& args, Lowering& l) {
    const View product = multiply(l, l.view(1), l.view(2));
    l.define([&](const Index& index) {
      const auto scaled = [&](Value x, int i) { return args.scalar(i).equals(1) ? x : x * l.scalar(i, Dtype::F32); };
      const Value value = scaled(l.load(product, index), 4);
      return args.scalar(3).equals(0) ? value : value + scaled(l.element(0, index), 3);
    });
  });
}

void linear_shape(const Operands& args, Results& results) {
  const Tensor& input = args.tensor(0);
  const Tensor& weight = args.tensor(1);
  require(input.dtype == Dtype::F32 && weight.dtype == Dtype::F32 && !input.is_empty() && !weight.is_empty());
  require(input.rank() == 2 || (input.rank() > 2 && is_contiguous(input)));
  require(weight.rank() == 2 && weight.sizes[1] == input.sizes.back());
  if (args.has(2)) {
    const Tensor& bias = args.tensor(2);
    require(bias.dtype == Dtype::F32 && bias.rank() == 1 && bias.sizes[0] == weight.sizes[0] && is_contiguous(bias));
  }
  Sizes sizes = input.sizes;
  sizes.back() = weight.sizes[0];
  results.add(dense(Dtype::F32, sizes));
}

void lower_linear(const Operands& args, Lowering& l) {
  View input = l.view(0);
  if (Layout& layout = input.layout; layout.rank() > 2) {
    const Size depth = layout.sizes.back();
    layout.sizes.back() = 1;
    layout.sizes = {layout.numel(), depth};
    layout.strides = {depth, 1};
  }
  const View product = multiply(l, input, transposed(l.view(1)));
  if (args.has(2)) {
    l.define([&](const Index& index) { return l.load(product, index) + l.element(2, index); });
  } else {
    l.adopt(product);
  }
}

}  // namespace

void add_products(Table& table) {
  table.add("linear", linear_shape, lower_linear).weights = 1;
  add_product(table, "mm", {2, 2});
  table.operators.back().weights = 1;
  add_product(table, "bmm", {3, 3});
  add_product(table, "mv", {2, 1});
  add_product(table, "dot", {1, 1});
  add_biased_product(table, "addmv", {2, 1});
  add_biased_product(table, "addmm", {2, 2});
  table.operators.back().weights = 2;
  add_biased_product(table, "baddbmm", {3, 3});
}

}  // namespace wick::ops
