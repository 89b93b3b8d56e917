// Operators that take positions from a tensor. Each declares the range that eager accepts, and clamps all the same, so
// that a kernel stays inside the tensor whatever the data.
#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

/// What an operator touches of its first operand.
enum class Touches : uint8_t { Positions, All };

void check_positions(const Operands& args, TensorId id, int axis, bool may_be_negative, Results& results,
                     Touches touches = Touches::Positions) {
  const Dtype dtype = args.tensor_with_id(id).dtype;
  const Size size = args.tensor(0).sizes[axis];
  require(dtype == Dtype::I64 || dtype == Dtype::I32, "the index is not of int32 or int64");
  require(size > 0, "the indexed axis is empty");
  results.require({.tensor = id,
                   .low = may_be_negative ? -size : 0,
                   .high = size,
                   .picked_axis = touches == Touches::Positions ? axis : -1});
}

/// How many elements into the tensor a position along one axis lies.
Value offset_along(Lowering& l, const Layout& layout, int axis, Value position, bool may_be_negative = false) {
  // AVX2 compares and multiplies 64 bits slowly.
  const Size size = layout.sizes[axis];
  const Dtype dtype = size.hint() < INT32_MAX && size < INT32_MAX ? Dtype::I32 : Dtype::I64;
  position = cast(position, dtype);
  if (may_be_negative) position = select(position < 0, position + cast(l.position(size), dtype), position);
  return cast(lesser(greater(position, 0), cast(l.position(size - 1), dtype)), Dtype::I64) *
         l.position(layout.strides[axis]);
}

Value load_along(Lowering& l, Index index, int axis, Value position) {
  index[axis] = 0;
  return l.load(l.view(0), index, offset_along(l, l.view(0).layout, axis, position));
}

void embedding_shape(const Operands& args, Results& results) {
  const Tensor& weight = args.tensor(0);
  require(weight.rank() == 2, "the weight is not a matrix");
  check_positions(args, args.id(1), 0, false, results);
  Sizes sizes = args.tensor(1).sizes;
  sizes.push_back(weight.sizes[1]);
  results.add(dense(weight.dtype, sizes));
}

void lower_embedding(const Operands& /*args*/, Lowering& l) {
  l.define([&](Index index) {
    const Size column = index.back();
    index.erase(index.size() - 1);
    return load_along(l, {0, column}, 0, l.element(1, index));
  });
}

void index_select_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  require(self.rank() > 0, "the tensor has no dimensions");
  require(args.tensor(2).rank() <= 1);
  const int axis = args.axis(1, self.rank());
  check_positions(args, args.id(2), axis, false, results);
  Sizes sizes = self.sizes;
  sizes[axis] = args.tensor(2).numel();
  results.add(dense(self.dtype, sizes));
}

void lower_index_select(const Operands& args, Lowering& l) {
  const int axis = args.axis(1, args.tensor(0).rank());
  l.define([&](const Index& index) { return load_along(l, index, axis, l.element(2, {index[axis]})); });
}

void gather_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const Tensor& positions = args.tensor(2);
  require(self.rank() > 0, "the tensor has no dimensions");
  require(positions.rank() == self.rank(), "the ranks differ");
  const int gathered = args.axis(1, self.rank());
  for (int axis = 0; axis < self.rank(); ++axis) require(axis == gathered || positions.sizes[axis] <= self.sizes[axis]);
  check_positions(args, args.id(2), gathered, false, results);
  results.add(dense(self.dtype, positions.sizes));
}

void lower_gather(const Operands& args, Lowering& l) {
  const int axis = args.axis(1, args.tensor(0).rank());
  l.define([&](const Index& index) { return load_along(l, index, axis, l.element(2, index)); });
}

/// self[indices]: the index tensors broadcast together, and their axes replace the indexed ones. If those are not
/// adjacent, the new axes come first.
class Subscript {
 public:
  explicit Subscript(const Operands& args) : args_(args), self_(args.tensor(0)), ids_(args.list(1)) {
    require(std::ssize(ids_) <= self_.rank(), "it has too many indices");
    for (int axis = 0; axis < std::ssize(ids_); ++axis) {
      if (ids_[axis] == kNoTensor) continue;
      indexed_.push_back(axis);
      broadcast(shared_, args.tensor_with_id(ids_[axis]).sizes);
    }
    require(!indexed_.empty(), "it has no index");
    first_ = indexed_.back() - indexed_[0] + 1 == indexed_.size() ? indexed_[0] : 0;
  }

  void check(Results& results) const {
    for (const int axis : indexed_) check_positions(args_, ids_[axis], axis, true, results);
  }

  /// The tensor with the result's sizes, standing still along the new axes.
  [[nodiscard]] Layout base() const {
    Layout layout = static_cast<const Layout&>(self_);
    for (int i = indexed_.size() - 1; i >= 0; --i) {
      layout.sizes.erase(indexed_[i]);
      layout.strides.erase(indexed_[i]);
    }
    for (int axis = 0; axis < shared_.size(); ++axis) {
      layout.sizes.insert(first_ + axis, shared_[axis]);
      layout.strides.insert(first_ + axis, 0);
    }
    return layout;
  }

  [[nodiscard]] Layout result() const {
    std::vector<Layout> operands{base()};
    Sizes placed(operands[0].rank(), 1);
    std::ranges::copy(shared_, placed.begin() + first_);
    for (const int axis : indexed_) {
      Layout positions = expanded(args_.tensor_with_id(ids_[axis]), shared_);
      if (positions.dtype != Dtype::I64) positions = dense_like(positions, Dtype::I64);
      operands.push_back(reshaped(positions, placed));
    }
    std::vector<const Layout*> pointers;
    pointers.reserve(operands.size());
    for (const Layout& operand : operands) pointers.push_back(&operand);
    Layout layout = dense(self_.dtype, operands[0].sizes);
    follow_operands(layout, pointers);
    return layout;
  }

  Value offset(Lowering& l, const Index& index) const {
    Index shared;
    for (int axis = 0; axis < shared_.size(); ++axis) shared.push_back(index[first_ + axis]);
    Value total;
    for (const int axis : indexed_) {
      const Value part = offset_along(l, self_, axis, l.load(l.view_with_id(ids_[axis]), shared), true);
      total = total ? total + part : part;
    }
    return total;
  }

 private:
  const Operands& args_;
  const Tensor& self_;
  std::span<const TensorId> ids_;
  Axes indexed_;
  Sizes shared_;
  int first_ = 0;
};

void index_shape(const Operands& args, Results& results) {
  const Subscript subscript(args);
  subscript.check(results);
  results.add(subscript.result());
}

void lower_index(const Operands& args, Lowering& l) {
  const Subscript subscript(args);
  l.define([&](const Index& index) {
    return l.load({l.view(0).buffer, subscript.base()}, index, subscript.offset(l, index));
  });
}

/// If the operator is self[mask] = one value, the mask with an axis for each of the tensor's.
std::optional<Layout> filled_mask(const Operands& args) {
  if (args.list(1).size() != 1 || args.tensor_with_id(args.list(1)[0]).dtype != Dtype::Bool) return std::nullopt;
  const Tensor& self = args.tensor(0);
  Layout mask = static_cast<const Layout&>(args.tensor_with_id(args.list(1)[0]));
  require(self.rank() > 0, "the tensor has no dimensions");
  require(args.tensor(2).numel() == 1, "how many values it takes depends on the mask");
  require(mask.rank() <= self.rank() && std::ranges::equal(mask.sizes, std::span(self.sizes).first(mask.rank())),
          "the mask has other sizes than the tensor");
  while (mask.rank() < self.rank()) {
    mask.sizes.push_back(1);
    mask.strides.push_back(0);
  }
  return mask;
}

void index_put_shape(const Operands& args, Results& results) {
  require(!args.is_set(3), "it accumulates");
  require(args.tensor(2).dtype == args.tensor(0).dtype, "the dtypes differ");
  results.add(args.tensor(0));
  if (filled_mask(args)) return;
  const Subscript subscript(args);
  subscript.check(results);
  expanded(args.tensor(2), subscript.base().sizes);
}

void lower_index_put(const Operands& args, Lowering& l) {
  if (const std::optional<Layout> layout = filled_mask(args)) {
    const View mask{l.view_with_id(args.list(1)[0]).buffer, *layout};
    l.define([&](const Index& index) { return select(l.load(mask, index), l.element(2, {}), l.element(0, index)); });
    return;
  }
  const Subscript subscript(args);
  const auto offset = [&](const Index& index) { return subscript.offset(l, index); };
  l.update({l.view(0).buffer, subscript.base()}, [&](const Index& index) { return l.element(2, index); }, offset);
}

void index_copy_shape(Touches touches, const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const Tensor& source = args.tensor(3);
  require(self.rank() > 0, "the tensor has no dimensions");
  require(args.tensor(2).rank() <= 1 && args.tensor(2).dtype == Dtype::I64 && source.dtype == self.dtype);
  const int axis = args.axis(1, self.rank());
  require(std::ranges::equal(source.sizes, narrowed(self, axis, 0, args.tensor(2).numel()).sizes), "the sizes differ");
  check_positions(args, args.id(2), axis, false, results, touches);
  results.add(dense(self.dtype, self.sizes));
}

void lower_index_copy_in_place(const Operands& args, Lowering& l) {
  const int axis = args.axis(1, args.tensor(0).rank());
  View target = l.unwritten_result();
  target.layout.sizes[axis] = args.tensor(3).sizes[axis];
  target.layout.strides[axis] = 0;
  const auto offset = [&](const Index& index) {
    return offset_along(l, l.result(), axis, l.element(2, {index[axis]}));
  };
  l.update(target, [&](const Index& index) { return l.element(3, index); }, offset);
}

void lower_index_copy(const Operands& args, Lowering& l) {
  l.define([&](const Index& index) { return l.element(0, index); });
  lower_index_copy_in_place(args, l);
}

}  // namespace

void add_indexing(Table& table) {
  table.add("embedding", embedding_shape, lower_embedding);
  table.add("index_select", index_select_shape, lower_index_select);
  table.add("gather", gather_shape, lower_gather);
  table.add("index.Tensor", index_shape, lower_index);
  table.add("index_put_", index_put_shape, lower_index_put).effect = Effect::Write;
  table.add("index_copy_", std::bind_front(index_copy_shape, Touches::Positions), lower_index_copy_in_place).effect =
      Effect::Write;
  table.add("index_copy", std::bind_front(index_copy_shape, Touches::All), lower_index_copy);
  table.transparent.emplace_back("index_put");
}

}  // namespace wick::ops
