// Views, copies, factories and indexing.
#include <algorithm>
#include <array>
#include <utility>

#include "recipes.h"

namespace wick::fuzz {
namespace {

constexpr int64_t kMostAxes = 6;

int64_t random_divisor(Builder& b, int64_t size) {
  const int64_t wanted = b.pick({2, 2, 3, 4, b.percent(50) ? 5 : 8});
  const int64_t extent = b.extent();
  if (size % wanted == 0) return wanted;
  return extent > 0 && size % extent == 0 ? extent : 1;
}

void reshape(Builder& b) {
  const Value x = b.any();
  Ints sizes;
  for (const int64_t axis : b.permutation(x.rank())) {
    if (b.percent(30) && !sizes.empty()) {
      sizes.back() *= x.sizes[axis];
    } else {
      sizes.push_back(x.sizes[axis]);
    }
  }
  if (b.percent(30) && !sizes.empty()) sizes[b.below(std::ssize(sizes))] = -1;
  b.move(b.percent(85) ? "reshape" : "view", {x, sizes});
}

void flatten(Builder& b) {
  const Value x = b.any(2);
  const int64_t first = b.below(x.rank() - 1);
  b.move("flatten.using_ints", {x, first, b.between(first + 1, x.rank() - 1)});
}

void unflatten(Builder& b) {
  const Value x = b.any(1);
  require(x.rank() < kMostAxes);
  const int64_t axis = b.axis(x);
  const int64_t factor = random_divisor(b, x.size(axis));
  const int64_t rest = x.size(axis) / factor;
  b.move("unflatten.int", {x, axis, b.percent(50) ? Ints{factor, rest} : Ints{rest, factor}});
}

void permute(Builder& b) {
  const Value x = b.any(2);
  switch (b.below(5)) {
    case 0: b.move(x.rank() == 2 ? "t" : "mT", {x}); break;
    case 1: b.move("transpose.int", {x, b.axis(x), b.axis(x)}); break;
    default: b.move("permute", {x, b.permutation(x.rank())});
  }
}

void expand(Builder& b) {
  Value x = b.any();
  require(x.rank() < kMostAxes);
  const int64_t axis = b.between(0, x.rank());
  x = b.move("unsqueeze", {x, axis});
  Ints sizes = x.sizes;
  sizes[axis] = b.extent();
  b.require_room(product(sizes));
  if (b.percent(80)) b.move("expand", {x, sizes});
}

void squeeze(Builder& b) {
  const Value x = b.any();
  switch (b.below(4)) {
    case 0: b.move("squeeze", {x}); break;
    case 1: b.move("squeeze.dim", {x, b.axis(x)}); break;
    case 2: b.move("squeeze.dims", {x, b.axes(x)}); break;
    default: b.move(b.pick({"detach", "alias"}), {x});
  }
}

Value slice(Builder& b, const Value& x) {
  const int64_t axis = b.axis(x);
  const int64_t size = x.size(axis);
  switch (b.below(5)) {
    case 0: return b.move("select.int", {x, axis, b.between(-size, size - 1)});
    case 1: {
      const int64_t length = b.between(std::min<int64_t>(size, 1), size);
      return b.move("narrow", {x, axis, b.between(0, size - length), length});
    }
    default:
      return b.move("slice.Tensor",
                    {x, axis, b.pick<int64_t>({0, 0, 1, 1, -2, size / 2, b.below(size)}),
                     b.pick<int64_t>({INT64_MAX, INT64_MAX, size, -1, size / 2 + 2}), b.pick({1, 1, 1, 2, 2, 3})});
  }
}

void split(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.axis(x);
  const int64_t size = x.size(axis);
  const int64_t first = b.between(0, size);
  switch (b.below(4)) {
    case 0: b.move("chunk", {x, b.between(2, 3), axis}); break;
    case 1: b.move("split.Tensor", {x, size / 2 + 1, axis}); break;
    case 2: b.move("split_with_sizes", {x, Ints{first, size - first}, axis}); break;
    default: require(size >= 1 && size <= 4); b.move("unbind.int", {x, axis});
  }
}

void reinterpret(Builder& b) {
  const Value x = b.any();
  const auto dtype = static_cast<Dtype>(b.between(0, static_cast<int>(Dtype::I64)));
  require(x.dtype != Dtype::Bool);
  b.call("view.dtype", Accuracy::Stepwise, {x, dtype});
}

void copy(Builder& b) {
  const Value x = b.any();
  const Format format = x.rank() == 4 && b.percent(50) ? Format::ChannelsLast : Format::Contiguous;
  switch (b.below(8)) {
    case 0: b.move("clone", {x}); break;
    case 1: b.move("clone", {x, format}); break;
    case 2: b.move("dropout", {x, 0.5, false}); break;
    default: b.move("contiguous", {x, format});
  }
}

/// Copies into memory where some steps along one axis come to about 2^31 or 2^32 bytes or elements.
void spread_out(Builder& b) {
  constexpr int64_t kMostSpan = int64_t{3} << 32;
  const Value x = b.any(1);
  const int64_t far = b.below(x.rank());
  const int64_t last = x.size(far) - 1;
  require(last > 0 && x.numel() > 0);
  const int64_t reach = int64_t{1} << b.pick({28, 28, 29, 29, 30, 31, 32});
  const int64_t steps = std::min(last, b.pick<int64_t>({1, 1, 7, last}));
  const int64_t stride = reach / steps - b.between(0, 7);
  require(stride * last <= kMostSpan && stride >= x.numel());
  Ints strides(x.rank(), stride);
  for (int64_t axis = x.rank() - 1, inner = 1; axis >= 0; --axis) {
    if (axis != far) strides[axis] = std::exchange(inner, inner * x.size(axis));
  }
  // Untraced, since fusion would keep a traced tensor out of memory.
  const Value target = b.emit({.op = "empty_strided",
                               .accuracy = Accuracy::Unrelated,
                               .arguments = {x.sizes, strides, x.dtype},
                               .is_untraced = true});
  b.write("copy_", {target, x});
}

void convert(Builder& b) {
  const Value x = b.any();
  b.move("to.dtype", {x, b.percent(50) ? b.dtype() : b.any_dtype()});
}

void cat(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.below(x.rank());
  const auto fits = [&](Value y) {
    if (y.rank() == x.rank()) y.sizes[axis] = x.sizes[axis];
    return y.sizes == x.sizes;
  };
  Values pieces{x};
  int64_t elements = x.numel();
  for (int64_t more = b.pick({1, 1, 1, 2, 2, 4}); more > 0; --more) {
    Ints sizes = x.sizes;
    sizes[axis] = b.extent();
    const Value piece = b.percent(70) ? *b.find(fits) : b.fresh(sizes, b.percent(85) ? x.dtype : b.dtype());
    pieces.insert(pieces.begin() + b.between(0, std::ssize(pieces)), piece);
    elements += piece.numel();
  }
  b.require_room(elements);
  b.move("cat", {pieces, axis});
}

void stack(Builder& b) {
  const Value x = b.any();
  Values pieces{x};
  for (int64_t more = b.between(1, 2); more > 0; --more) pieces.push_back(b.shaped(x.sizes, x.dtype));
  require(x.rank() < kMostAxes);
  b.require_room(x.numel() * std::ssize(pieces));
  b.move("stack", {pieces, b.between(0, x.rank())});
}

void repeat(Builder& b) {
  const Value x = b.any();
  Ints counts(x.rank() + (b.percent(20) && x.rank() < kMostAxes ? 1 : 0));
  for (int64_t& count : counts) count = b.pick<int64_t>({1, 1, 1, 2, 3, b.extent()});
  b.require_room(x.numel() * product(counts));
  b.move("repeat", {x, counts});
}

void repeat_interleave(Builder& b) {
  const Value x = b.any(1);
  const auto count = b.pick<int64_t>({2, 3, b.extent()});
  b.require_room(x.numel() * count);
  b.move("repeat_interleave.self_int", {x, count, b.axis(x)});
}

void flip(Builder& b) {
  const Value x = b.any(1);
  b.move("flip", {x, b.axes(x)});
}

void roll(Builder& b) {
  const Value x = b.any(1);
  const Ints axes = b.percent(15) ? Ints{} : b.axes(x);
  Ints shifts(std::max<size_t>(axes.size(), 1));
  for (int64_t& shift : shifts) shift = b.pick<int64_t>({1, -1, 2, -3, b.extent()});
  b.move("roll", {x, shifts, axes});
}

void pad_constant(Builder& b) {
  const Value x = b.any(1);
  Ints widths(2 * b.between(1, std::min<int64_t>(x.rank(), 3)));
  Ints sizes = x.sizes;
  for (size_t side = 0; side < widths.size(); ++side) {
    int64_t& size = sizes[sizes.size() - 1 - side / 2];
    size += widths[side] = b.pick<int64_t>({0, 0, 1, 1, 2, 5, -1, (4 - size % 4) % 4});
  }
  b.require_room(product(sizes));
  b.move("constant_pad_nd", {x, widths, b.number(x.dtype)});
}

void pad_edges(Builder& b) {
  const Value x = b.any(2);
  require(x.rank() <= 4);
  b.require_room(x.numel() * 3);
  Ints widths(x.rank() == 4 || (x.rank() == 3 && b.percent(50)) ? 4 : 2);
  for (int64_t& width : widths) width = b.pick({0, 1, 1, 1, 2, 3});
  b.move("pad", {x, widths, b.pick({"reflect", "reflect", "replicate", "replicate", "circular"})});
}

void pixel_shuffle(Builder& b) {
  Value x = b.any(3);
  if (x.size(-3) % 4 != 0) {
    b.require_room(x.numel() * 4);
    x = b.move("repeat_interleave.self_int", {x, 4, -3});
  }
  b.move("pixel_shuffle", {x, 2});
}

void triangle(Builder& b) { b.move(b.pick({"tril", "triu"}), {b.any(2), b.between(-2, 2)}); }

void factory(Builder& b) {
  const Value x = b.any();
  const Dtype dtype = b.dtype();
  const auto make = [&](const char* op, Arguments arguments) { b.call(op, Accuracy::Unrelated, std::move(arguments)); };
  switch (b.below(7)) {
    case 0: make(b.pick({"zeros", "ones"}), {x.sizes, dtype}); break;
    case 1: make("full", {x.sizes, b.number(dtype), dtype}); break;
    case 2: make(b.pick({"zeros_like", "ones_like"}), {x}); break;
    case 3: make("full_like", {x, b.number(x.dtype)}); break;
    case 4: make(b.pick({"new_zeros", "new_ones"}), {x, b.shape(2)}); break;
    case 5: make("new_full", {x, x.sizes, b.number(x.dtype)}); break;
    default: make("scalar_tensor", {b.number(dtype), dtype});
  }
}

void arange(Builder& b) {
  const Value x = b.any(1);
  // Eager's vector loop rounds twice, so the elements must be ones that half precision holds.
  const int64_t count = std::min<int64_t>(x.size(b.axis(x)), 80);
  const int64_t start = b.between(-2, 3);
  const int64_t step = b.pick({1, 1, 2, 3, -1});
  b.call("arange.start_step", Accuracy::Unrelated,
         {Number{start}, Number{start + count * step}, Number{step}, b.percent(50) ? Dtype::I64 : b.dtype()});
}

/// An argument, or indices that the graph computes.
Value random_indices(Builder& b, const Ints& sizes, int64_t end, Dtype dtype) {
  if (b.percent(70)) return b.indices(sizes, 0, end, dtype);
  require(end > 0);
  return selector(b.call("remainder.Scalar", Accuracy::Stepwise, {b.shaped(sizes, dtype), Number{end}}));
}

Dtype index_dtype(Builder& b) { return b.pick({Dtype::I64, Dtype::I64, Dtype::I32}); }

void index_select(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.axis(x);
  const int64_t count = b.extent();
  b.require_room(x.numel() / std::max<int64_t>(x.size(axis), 1) * count);
  b.move("index_select", {x, axis, random_indices(b, {count}, x.size(axis), index_dtype(b))});
}

void embedding(Builder& b) {
  const Value table = b.of_rank(2, b.dtype());
  const Ints sizes = b.shape(b.between(0, 2));
  b.require_room(product(sizes) * table.size(1));
  b.move("embedding", {table, random_indices(b, sizes, table.size(0), index_dtype(b))});
}

void gather(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.below(x.rank());
  Ints sizes = x.sizes;
  for (int64_t& size : sizes) size = b.percent(20) ? (size + 1) / 2 : size;
  sizes[axis] = b.extent();
  b.move("gather", {x, axis, random_indices(b, sizes, x.size(axis), Dtype::I64)});
}

void index(Builder& b) {
  const Value x = b.any(1);
  const Ints sizes = b.shape(b.pick({0, 1, 1, 2}));
  require(x.rank() < kMostAxes);
  Values indices(x.rank());
  int64_t elements = x.numel() * product(sizes);
  for (const int64_t axis : b.axes(x)) {
    Ints own = sizes;
    for (int64_t& size : own) size = b.percent(20) ? 1 : size;
    indices[axis] = b.indices(own, -x.size(axis), x.size(axis), index_dtype(b));
    elements /= x.size(axis);
  }
  b.require_room(elements);
  while (indices.back().id < 0) indices.pop_back();
  b.move("index.Tensor", {x, indices});
}

}  // namespace

Value random_part(Builder& b, Value x) {
  for (int64_t count = b.pick({0, 0, 1, 1, 2}); count > 0 && x.rank() > 0; --count) {
    x = b.percent(80) ? slice(b, x) : b.move("permute", {x, b.permutation(x.rank())});
  }
  return x;
}

std::span<const Recipe> shape_recipes() {
  static constexpr auto kRecipes = std::to_array<Recipe>({
      {12, reshape},
      {6, flatten},
      {6, unflatten},
      {14, permute},
      {6, expand},
      {2, squeeze},
      {14, [](Builder& b) { slice(b, b.any(1)); }},
      {4, split},
      {3, reinterpret},
      {6, copy},
      {4, spread_out},
      {8, convert},
      {10, cat},
      {3, stack},
      {4, repeat},
      {3, repeat_interleave},
      {5, flip},
      {5, roll},
      {6, pad_constant},
      {4, pad_edges},
      {1, pixel_shuffle},
      {2, triangle},
      {3, factory},
      {2, arange},
      {3, index_select},
      {1, embedding},
      {3, gather},
      {3, index},
  });
  return kRecipes;
}

}  // namespace wick::fuzz
