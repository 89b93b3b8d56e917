#include "ops/reducer.h"

namespace wick::ops {

Sizes Reducer::result_sizes(bool keeps_axes) const {
  Sizes sizes;
  for (int axis = 0; axis < sizes_.size(); ++axis) {
    if (keeps_axes || !axes_[axis]) sizes.push_back(axes_[axis] ? 1 : sizes_[axis]);
  }
  return sizes;
}

Sizes Reducer::reduced_sizes() const {
  Sizes sizes;
  for (int axis = 0; axis < sizes_.size(); ++axis) {
    if (axes_[axis]) sizes.push_back(sizes_[axis]);
  }
  return sizes;
}

Index Reducer::full_index(const Index& result) const {
  if (result.size() == sizes_.size()) return result;
  Index index;
  for (int axis = 0, next = 0; axis < sizes_.size(); ++axis) index.push_back(axes_[axis] ? 0 : result[next++]);
  return index;
}

Size Reducer::flat_position(const Index& index) const {
  Size position = 0;
  for (int axis = 0; axis < sizes_.size(); ++axis) {
    if (axes_[axis]) position = position * sizes_[axis] + index[axis];
  }
  return position;
}

Value Reducer::at(Lowering& l, const Index& index, ir::Op reduction, Body body) const {
  const Index outer = full_index(index);
  if (count() == 0) return constant_like(ir::reduce(reduction, body(outer), 0), 0);
  return l.reduce(reduction, reduced_sizes(), [&](const Index& inner) {
    Index full = outer;
    for (int axis = 0, next = 0; axis < sizes_.size(); ++axis) {
      if (axes_[axis]) full[axis] = inner[next++];
    }
    return body(full);
  });
}

Value Reducer::mean_at(Lowering& l, const Index& index, Body body) const {
  return at(l, index, ir::Op::Sum, body) / cast(l.position(count()), Dtype::F64);
}

}  // namespace wick::ops
