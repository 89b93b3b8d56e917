// Products with so few terms that they are kernels like any other.
#include "ops/lowering.h"
#include "ops/positions.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

void cross_shape(const Operands& args, Results& results) {
  const Tensor& a = args.tensor(0);
  const Tensor& b = args.tensor(1);
  require(a.dtype == b.dtype && a.rank() == b.rank() && a.rank() > 0);
  require_accumulable(a.dtype);
  const int axis = args.axis(2, a.rank());
  require(a.sizes[axis] == 3 && b.sizes[axis] == 3);
  Sizes sizes = a.sizes;
  broadcast(sizes, b.sizes);
  results.add(dense(a.dtype, sizes));
}

void lower_cross(const Operands& args, Lowering& l) {
  const int axis = args.axis(2, l.result().rank());
  for (int64_t component = 0; component < 3; ++component) {
    l.update({l.unwritten_result().buffer, narrowed(l.result(), axis, component, 1)}, [&](Index index) {
      const auto at = [&](int argument, int64_t shift) {
        index[axis] = (component + shift) % 3;
        return l.element(argument, index);
      };
      return at(0, 1) * at(1, 2) - at(0, 2) * at(1, 1);
    });
  }
}

}  // namespace

void add_small_products(Table& table) { table.add("linalg_cross", cross_shape, lower_cross); }

}  // namespace wick::ops
