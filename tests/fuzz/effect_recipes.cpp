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

/// With positions that repeat. The operands are exact, and so is the result, since the order is eager's.
void accumulate(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.below(x.rank());
  Ints sizes = x.sizes;
  sizes[axis] = b.extent();
  b.require_room(product(sizes));
  const bool takes_slices = b.percent(50);
  const Value positions = b.indices(takes_slices ? Ints{sizes[axis]} : sizes, 0, x.size(axis));
  const std::string name = takes_slices ? "index_add" : b.pick({"scatter_add", "scatter"});
  const std::string overload = name == "scatter" ? ".src" : "";
  const Arguments arguments{x, axis, positions, b.shaped(sizes, x.dtype)};
  const bool is_in_place = b.percent(60);
  b.emit({.op = name + (is_in_place ? "_" : "") + overload,
          .accuracy = Accuracy::Stepwise,
          .arguments = arguments,
          .is_write = is_in_place});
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
    // Whoever freezes weights promises not to write them unheard.
    const Action unheard = b.freezes_weights() ? Action::TakePointer : Action::TakeOldPointer;
    b.emit({.action = b.pick({Action::TakePointer, unheard, Action::Borrow}), .arguments = {*target}});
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
    b.call("kthvalue", Accuracy::Stepwise, {x, 1, b.axis(x)});  // wick leaves it to LibTorch.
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

Value some_integers(Builder& b) {
  const Dtype dtype = b.pick({Dtype::I64, Dtype::I64, Dtype::I32, Dtype::I8, Dtype::U8});
  switch (b.below(5)) {
    case 0:
      return b.move("arange.start_step", {Number{b.between(-2, 3)}, Number{b.between(4, 9)}, Number{b.between(1, 3)}});
    case 1: return b.call("argmax", Accuracy::Stepwise, {b.fresh({3, b.between(1, 6)}, Dtype::I32), 1});
    case 2: return b.move("flatten.using_ints", {b.fresh({b.between(1, 4)}, dtype)});
    default: return b.move("to.dtype", {b.indices({b.between(1, 4)}, b.between(-3, 1), b.between(2, 7)), dtype});
  }
}

Value change_integers(Builder& b, const Value& x) {
  const auto exact = [&](const std::string& op, Arguments arguments) {
    return b.call(op, Accuracy::Stepwise, std::move(arguments));
  };
  const Number small{b.pick<int64_t>({-3, -1, 0, 1, 1, 2, 2, 3, 5, 100})};
  const auto other = [&] { return b.move("to.dtype", {b.indices(x.sizes, -1, 4), x.dtype}); };
  switch (b.below(11)) {
    case 0: return exact(b.pick<std::string>({"add", "sub", "rsub", "mul"}) + ".Scalar", {x, small});
    case 1:
      return exact(b.pick<std::string>({"remainder", "fmod", "floor_divide", "bitwise_and"}) + ".Scalar", {x, small});
    case 2:
      return exact(b.pick<std::string>({"clamp_min", "clamp_max", "bitwise_right_shift.Tensor_Scalar"}), {x, small});
    case 3: return exact("clamp", {x, Number{b.between(-1, 1)}, small});
    case 4: return exact(b.pick<std::string>({"neg", "abs", "relu", "clone"}), {x});
    case 5: return exact(b.pick<std::string>({"add", "sub", "mul", "remainder", "fmod"}) + ".Tensor", {x, other()});
    case 6: return exact(b.pick<std::string>({"maximum", "minimum", "floor_divide"}), {other(), x});
    case 7: return b.call("cumsum", Accuracy::Sum, {x, 0});
    case 8: return b.move("cat", {Values{x, other()}});
    case 9: return exact("where.self", {selector(exact("gt.Scalar", {x, small})), x, other()});
    default: {
      const Value copy = b.move("clone", {x});
      b.write("fill_.Scalar", {random_part(b, copy), small});
      return copy;
    }
  }
}

/// Its range may or may not be provable, and it may or may not be in range.
void look_up_computed_index(Builder& b) {
  Value index = some_integers(b);
  b.expect_failure();
  for (int64_t steps = b.between(0, 3); steps > 0; --steps) index = change_integers(b, index);
  index = selector(b.move("to.dtype", {index, Dtype::I64}));
  const Value table = b.fresh({b.between(1, 9)}, b.dtype());
  b.percent(50) ? b.move("index_select", {table, 0, index}) : b.move("index.Tensor", {table, Values{index}});
}

}  // namespace

std::span<const Recipe> effect_recipes() {
  static constexpr auto kRecipes = std::to_array<Recipe>({
      {16, assign},
      {5, assign_from_itself},
      {4, write_before_use},
      {5, scatter},
      {5, accumulate},
      {1, change_geometry},
      {2, item},
      {2, read_raw},
      {4, write_raw},
      {3, interrupt},
      {3, fail},
      {4, look_up_computed_index},
  });
  return kRecipes;
}

}  // namespace wick::fuzz
