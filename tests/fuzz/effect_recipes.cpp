// Writes, host access, breaks and exceptions.
#include <algorithm>
#include <array>

#include "recipes.h"

namespace wick::fuzz {
namespace {

void assign(Builder& b) {
  const Value part = random_part(b, b.any());
  switch (b.below(8)) {
    case 0: b.write("zero_", {part}); break;
    case 1: b.write("fill_.Scalar", {part, b.number(part.dtype)}); break;
    case 2: b.write("fill_.Tensor", {part, b.shaped({}, part.dtype)}); break;
    default: b.write("copy_", {part, b.partner(part, true)});
  }
}

/// Writes over a tensor what was computed from it, which is wrong if the computation moves into the write.
void assign_from_itself(Builder& b) {
  const Value x = random_part(b, b.any(1));
  require(x.rank() > 0);
  Value source;
  switch (b.below(4)) {
    case 0: source = b.move("flip", {x, b.axes(x)}); break;
    case 1: source = b.move("roll", {x, Ints{1}, Ints{b.axis(x)}}); break;
    case 2: source = b.call("amax", Accuracy::Extremum, {x, b.axes(x), true}); break;
    default: source = b.move("reshape", {b.move("clone", {b.move("transpose.int", {x, 0, -1})}), x.sizes});
  }
  b.write("copy_", {x, source});
}

/// Reads a tensor, writes to it, and only then uses what was read.
void write_before_use(Builder& b) {
  const Value x = b.any();
  const Value read = b.percent(50) ? b.move("clone", {x}) : b.call("mul.Tensor", Accuracy::Rounded, {x, x});
  const Value part = random_part(b, x);
  b.write("fill_.Scalar", {part, b.number(part.dtype)});
  b.call("add.Tensor", Accuracy::Rounded, {read, x});
}

void scatter(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.below(x.rank());
  Ints sizes = x.sizes;
  sizes[axis] = std::min(b.extent(), x.size(axis));
  const Value positions = b.distinct_indices(sizes[axis], x.size(axis));
  if (b.percent(50)) {
    b.write("index_copy_", {x, axis, positions, b.shaped(sizes, x.dtype)});
    return;
  }
  Values indices(axis);
  indices.push_back(positions);
  b.write("index_put_", {x, indices, b.shaped(b.percent(30) ? Ints{} : sizes, x.dtype)});
}

void change_geometry(Builder& b) {
  const Value x = b.any();
  switch (b.below(3)) {
    case 0: b.call("transpose_", Accuracy::Unrelated, {x, b.axis(x), b.axis(x)}); break;
    case 1: b.call("squeeze_", Accuracy::Unrelated, {x}); break;
    default: require(x.rank() < 5); b.call("unsqueeze_", Accuracy::Unrelated, {x, b.axis(x)});
  }
}

void item(Builder& b) {
  Value x = b.any();
  if (x.rank() > 0 && b.percent(50)) x = b.call("sum", Accuracy::Sum, {x});
  while (x.rank() > 0) x = b.move("select.int", {x, 0, -1});
  b.emit({.action = Action::Item, .arguments = {x}});
}

void read_raw(Builder& b) { b.emit({.action = b.pick({Action::RawCopy, Action::Borrow}), .arguments = {b.any()}}); }

void write_raw(Builder& b) {
  std::optional<Value> target = b.find([&](const Value& x) { return b.has_pointer(x); });
  if (!target || b.percent(25)) {
    target = b.any();
    require(target->numel() > 0);
    b.emit({.action = b.pick({Action::TakePointer, Action::TakePointer, Action::Borrow}), .arguments = {*target}});
    target = b.find([&](const Value& x) { return b.has_pointer(x); });
  }
  require(target->numel() > 0);
  if (b.percent(50)) b.call("add.Tensor", Accuracy::Rounded, {*target, b.partner(*target, false)});
  b.emit({.action = Action::Poke, .arguments = {*target}, .is_write = true});
}

void interrupt(Builder& b) {
  if (b.percent(60)) {
    b.emit({.action = Action::Break});
  } else {
    const Value x = b.any(1);
    b.call("sort", Accuracy::Stepwise, {x, b.axis(x)});  // wick leaves it to LibTorch.
  }
}

void fail(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.below(x.rank());
  b.require_room(x.numel() * 4);
  Value outside = b.indices({3}, -2, x.size(axis) + 2);
  if (b.percent(60)) outside = selector(b.call("add.Scalar", Accuracy::Rounded, {outside, Number{1}}));
  Values indices(axis);
  indices.push_back(outside);
  b.expect_failure();
  switch (b.below(5)) {
    case 0: b.emit({.action = Action::Throw}); break;
    case 1: b.move("index_select", {x, axis, outside}); break;
    case 2: b.move("index.Tensor", {x, indices}); break;
    case 3: b.move("gather", {b.move("flatten.using_ints", {x}), 0, outside}); break;
    default: b.move("view", {x, Ints{x.numel() + 1}});
  }
}

}  // namespace

std::span<const Recipe> effect_recipes() {
  static constexpr auto kRecipes = std::to_array<Recipe>({
      {16, assign},
      {5, assign_from_itself},
      {4, write_before_use},
      {5, scatter},
      {1, change_geometry},
      {2, item},
      {2, read_raw},
      {4, write_raw},
      {3, interrupt},
      {2, fail},
  });
  return kRecipes;
}

}  // namespace wick::fuzz
