// Matrix products. The product itself is a stage of its own, and what is added to it fuses with whatever follows.
#include <cmath>

#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

/// `left` is the argument with the first factor, and `rank` is that of the factors.
Layout product_layout(const Operands& args, int left, int rank) {
  const Tensor& a = args.tensor(left);
  const Tensor& b = args.tensor(left + 1);
  require(a.dtype == Dtype::F32 && b.dtype == Dtype::F32, "only products of float32 are compiled");
  require(a.rank() == rank && b.rank() == rank && a.sizes.back() == b.sizes[rank - 2] &&
              (rank == 2 || a.sizes[0] == b.sizes[0]),
          "the sizes do not match");
  require(a.sizes.back() != 0, "it sums nothing");
  Sizes sizes = a.sizes;
  sizes.back() = b.sizes.back();
  return dense(Dtype::F32, sizes);
}

View multiply(Lowering& l, int left) {
  const auto batched = [&](int i) {
    View view = l.view(i);
    if (view.layout.rank() == 2) {
      view.layout.sizes.insert(0, 1);
      view.layout.strides.insert(0, 0);
    }
    return view;
  };
  View product = l.product(batched(left), batched(left + 1));
  product.layout = dense(Dtype::F32, l.result().sizes);
  return product;
}

void add_product(Table& table, const char* name, int rank) {
  table.add(
      name, [=](const Operands& args, Results& results) { results.add(product_layout(args, 0, rank)); },
      [](const Operands&, Lowering& l) { l.adopt(multiply(l, 0)); });
}

/// beta * self + alpha * (a @ b). With a beta of zero, eager does not look at self.
void add_biased_product(Table& table, const char* name, int rank) {
  const auto shape = [=](const Operands& args, Results& results) {
    require(args.tensor(0).dtype == Dtype::F32, "the dtypes differ");
    expanded(args.tensor(0), results.add(product_layout(args, 1, rank)).sizes);
    const auto is_ordinary = [&](int i) { return std::isnormal(static_cast<float>(args.scalar(i).hint())); };
    require((is_ordinary(3) || args.scalar(3).bits.hint() == 0) && is_ordinary(4), "a factor is unusual");
  };
  table.add(name, shape, [](const Operands& args, Lowering& l) {
    const View product = multiply(l, 1);
    l.define([&](const Index& index) {
      const auto scaled = [&](Value x, int i) { return args.scalar(i).equals(1) ? x : x * l.scalar(i, Dtype::F32); };
      const Value value = scaled(l.load(product, index), 4);
      return args.scalar(3).equals(0) ? value : value + scaled(l.element(0, index), 3);
    });
  });
}

}  // namespace

void add_products(Table& table) {
  add_product(table, "mm", 2);
  add_product(table, "bmm", 3);
  add_biased_product(table, "addmm", 2);
  add_biased_product(table, "baddbmm", 3);
}

}  // namespace wick::ops
