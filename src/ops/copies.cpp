#include "ops/lowering.h"
#include "ops/promotion.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

LowerRule copy_of(int argument) {
  return
      [=](const Operands&, Lowering& l) { l.define([&](const Index& index) { return l.element(argument, index); }); };
}

void add_overwrite(Table& table, const char* name, const ShapeRule& check, LowerRule lower) {
  const auto shape = [=](const Operands& args, Results& results) {
    check(args, results);
    results.add(args.tensor(0));
  };
  Operator& op = table.add(name, shape, std::move(lower));
  op.effect = Effect::Write;
  op.is_pointwise = true;
}

/// A tensor of size [0] may join a cat of any shape, and is left out.
bool is_left_out(const Layout& part) { return part.rank() == 1 && part.sizes[0] == 0; }

void cat_shape(const Operands& args, Results& results) {
  require(!args.list(0).empty());
  Promotion promotion;
  std::optional<Sizes> sizes;
  MemoryFormat format = suggested_format(args.tensor_with_id(args.list(0)[0]));
  for (const TensorId id : args.list(0)) {
    const Tensor& part = args.tensor_with_id(id);
    require(part.rank() > 0, "a tensor has no dimensions");
    promotion.add(part);
    if (suggested_format(part) != format) format = MemoryFormat::Contiguous;
    if (is_left_out(part)) continue;
    const int joined = args.axis(1, part.rank());
    if (!sizes) {
      sizes = part.sizes;
      continue;
    }
    require(part.rank() == sizes->size(), "the ranks differ");
    (*sizes)[joined] = abbreviated((*sizes)[joined] + part.sizes[joined]);
    for (int axis = 0; axis < part.rank(); ++axis)
      require(axis == joined || (*sizes)[axis] == part.sizes[axis], "the sizes differ");
  }
  if (!sizes) decline("every tensor is empty");
  results.add(dense(promotion.result(args), *sizes, format));
}

void lower_cat(const Operands& args, Lowering& l) {
  constexpr size_t kMostFused = 4;
  const int axis = args.axis(1, l.result().rank());
  std::vector<std::pair<View, Size>> parts;  // With where each starts.
  Size start = 0;
  for (const TensorId id : args.list(0)) {
    if (args.tensor_with_id(id).is_empty()) continue;
    parts.emplace_back(l.view_with_id(id), start);
    start = abbreviated(start + args.tensor_with_id(id).sizes[axis]);
  }
  if (parts.size() > kMostFused) {
    for (const auto& part : parts) {
      View target = l.unwritten_result();
      target.layout = narrowed(target.layout, axis, part.second, part.first.layout.sizes[axis]);
      l.update(target, [&](const Index& index) { return l.load(part.first, index); });
    }
    return;
  }
  l.define([&](const Index& index) {
    Value value;
    for (const auto& [part, first] : parts) {
      Index inside = index;
      inside[axis] = clamp(index[axis] - first, 0, part.layout.sizes[axis] - 1);
      const Value element = cast(l.load(part, inside), l.result().dtype);
      value = value ? select(l.holds(index[axis] - first), element, value) : element;
    }
    return value;
  });
}

void repeat_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  Sizes sizes = args.sizes(1);
  const int lead = sizes.size() - self.rank();
  require(lead >= 0 && std::ranges::all_of(sizes, [](Size count) { return count >= 0; }));
  for (int axis = 0; axis < self.rank(); ++axis) sizes[lead + axis] *= self.sizes[axis];
  results.add(dense(self.dtype, sizes));
}

void lower_repeat(const Operands& args, Lowering& l) {
  const Tensor& self = args.tensor(0);
  l.define([&](Index index) {
    const int lead = index.size() - self.rank();
    for (int axis = 0; axis < self.rank(); ++axis) index[lead + axis] = index[lead + axis] % self.sizes[axis];
    return l.element(0, index);
  });
}

void flip_shape(const Operands& args, Results& results) {
  axis_set(args.list(1), args.tensor(0).rank());
  results.add(dense_like(args.tensor(0), args.tensor(0).dtype));
}

void lower_flip(const Operands& args, Lowering& l) {
  const AxisSet flipped = axis_set(args.list(1), args.tensor(0).rank());
  l.define([&](Index index) {
    for (int axis = 0; axis < index.size(); ++axis) {
      if (flipped[axis]) index[axis] = args.tensor(0).sizes[axis] - 1 - index[axis];
    }
    return l.element(0, index);
  });
}

/// Where along the axis a roll's result starts.
Size roll_start(const Operands& args, int item, Size size) { return -args.size(1, item) % size; }

void roll_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  require(args[1].count == std::max<int>(args[2].count, 1) && !self.is_empty());
  require(self.rank() > 0 || args[2].count == 0, "the tensor has no dimensions");
  Layout rolled = args[2].count == 0 ? dense(self.dtype, self.sizes) : static_cast<const Layout&>(self);
  for (int item = 0; item < args[2].count; ++item) {
    const int axis = wrap_axis(args.list(2)[item], self.rank());
    // Eager joins two slices, and keeps the format if both suggest it.
    MemoryFormat format = MemoryFormat::Contiguous;
    if ((self.rank() == 4 || self.rank() == 5) && !has_plain_strides(rolled)) {
      const Size start = roll_start(args, item, self.sizes[axis]);
      format = suggested_format(narrowed(rolled, axis, 0, start));
      if (format != MemoryFormat::Contiguous)
        format = suggested_format(narrowed(rolled, axis, 0, self.sizes[axis] - start));
    }
    rolled = dense(self.dtype, self.sizes, format);
  }
  results.add(rolled);
}

void lower_roll(const Operands& args, Lowering& l) {
  const Sizes& sizes = args.tensor(0).sizes;
  View source = l.view(0);
  const auto roll_along = [&](int axis, int item) {
    const Size size = source.layout.sizes[axis];
    source = l.temporary(source.layout.sizes, [&](Index at) {
      at[axis] = (at[axis] + roll_start(args, item, size)) % size;
      return l.load(source, at);
    });
  };
  if (args[2].count == 0) {
    source = l.temporary(sizes, [&](const Index& index) { return l.element(0, index); });
    source.layout = dense(source.layout.dtype, {product(sizes)});
    roll_along(0, 0);
    source.layout = dense(source.layout.dtype, sizes);
  }
  for (int item = 0; item < args[2].count; ++item) roll_along(wrap_axis(args.list(2)[item], sizes.size()), item);
  l.define([&](const Index& index) { return l.load(source, index); });
}

void pixel_shuffle_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const int64_t factor = args.size(1).fixed();
  const int channels = self.rank() - 3;
  require(channels >= 0 && factor > 0 && !self.is_empty() && self.sizes[channels] % (Size(factor) * factor) == 0);
  Sizes sizes = self.sizes;
  sizes[channels] = sizes[channels] / (factor * factor);
  sizes[channels + 1] *= factor;
  sizes[channels + 2] *= factor;
  require(suggested_format(self) != MemoryFormat::ChannelsLast3d);
  results.add(dense(self.dtype, sizes, suggested_format(self)));
}

void lower_pixel_shuffle(const Operands& args, Lowering& l) {
  const int64_t factor = args.size(1).fixed();
  l.define([&](Index index) {
    const int channel = index.size() - 3;
    for (const int axis : {channel + 1, channel + 2}) {
      index[channel] = index[channel] * factor + index[axis] % factor;
      index[axis] = index[axis] / factor;
    }
    return l.element(0, index);
  });
}

void pixel_unshuffle_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const int64_t factor = args.size(1).fixed();
  const int channels = self.rank() - 3;
  require(channels >= 0 && factor > 0 && !self.is_empty());
  Sizes sizes = self.sizes;
  for (const int axis : {channels + 1, channels + 2}) {
    require(sizes[axis] % factor == 0);
    sizes[axis] = sizes[axis] / factor;
    sizes[channels] *= factor;
  }
  require(suggested_format(self) != MemoryFormat::ChannelsLast3d);
  results.add(dense(self.dtype, sizes, suggested_format(self)));
}

void lower_pixel_unshuffle(const Operands& args, Lowering& l) {
  const int64_t factor = args.size(1).fixed();
  l.define([&](Index index) {
    const int channel = index.size() - 3;
    for (const int axis : {channel + 2, channel + 1}) {
      index[axis] = index[axis] * factor + index[channel] % factor;
      index[channel] = index[channel] / factor;
    }
    return l.element(0, index);
  });
}

void channel_shuffle_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const int64_t groups = args.size(1).fixed();
  require(self.rank() > 2 && groups > 0 && !self.is_empty() && self.sizes[1] % groups == 0);
  results.add(dense(self.dtype, self.sizes, suggested_format(self)));
}

void lower_channel_shuffle(const Operands& args, Lowering& l) {
  const int64_t groups = args.size(1).fixed();
  l.define([&](Index index) {
    index[1] = index[1] % groups * (args.tensor(0).sizes[1] / groups) + index[1] / groups;
    return l.element(0, index);
  });
}

Layout narrow_part(const Operands& args) {
  const Tensor& self = args.tensor(0);
  require(self.rank() > 0, "the tensor has no dimensions");
  const int axis = args.axis(1, self.rank());
  const Size start = args.size(2) < 0 ? args.size(2) + self.sizes[axis] : args.size(2);
  require(start >= 0 && args.size(3) >= 0 && start + args.size(3) <= self.sizes[axis]);
  return narrowed(self, axis, start, args.size(3));
}

void narrow_copy_shape(const Operands& args, Results& results) {
  results.add(dense(args.tensor(0).dtype, narrow_part(args).sizes));
}

}  // namespace

void add_copies(Table& table) {
  table.add(
      "clone",
      [](const Operands& args, Results& results) {
        results.add(dense_like(args.tensor(0), args.tensor(0).dtype, memory_format(args, 1, MemoryFormat::Preserve)));
      },
      copy_of(0));
  table.add(
      "_to_copy",
      [](const Operands& args, Results& results) {
        const Dtype dtype = tensor_options(args, 1).value_or(args.tensor(0).dtype);
        results.add(dense_like(args.tensor(0), dtype, memory_format(args, 6, MemoryFormat::Preserve)));
      },
      copy_of(0));

  add_overwrite(
      table, "copy_", [](const Operands& args, Results&) { expanded(args.tensor(1), args.tensor(0).sizes); },
      copy_of(1));
  add_overwrite(
      table, "fill_.Scalar", [](const Operands& args, Results&) { require_fits(args.scalar(1), args.tensor(0).dtype); },
      copy_of(1));
  add_overwrite(
      table, "fill_.Tensor", [](const Operands& args, Results&) { require(args.tensor(1).rank() == 0); }, copy_of(1));
  add_overwrite(
      table, "zero_", [](const Operands&, Results&) {},
      [](const Operands&, Lowering& l) { l.define([&](const Index&) { return l.constant(l.result().dtype, 0); }); });

  table.add("cat", cat_shape, lower_cat);
  table.add("repeat", repeat_shape, lower_repeat);
  table.add("flip", flip_shape, lower_flip);
  table.add("roll", roll_shape, lower_roll);
  table.add("channel_shuffle", channel_shuffle_shape, lower_channel_shuffle);
  table.add("narrow_copy", narrow_copy_shape, [](const Operands& args, Lowering& l) {
    l.define([&](const Index& index) { return l.load({l.view(0).buffer, narrow_part(args)}, index); });
  });
  table.add("pixel_shuffle", pixel_shuffle_shape, lower_pixel_shuffle);
  table.add("pixel_unshuffle", pixel_unshuffle_shape, lower_pixel_unshuffle);
  table.see_through(
      {"stack", "lift_fresh", "fill.Scalar", "fill.Tensor", "rot90", "diag_embed", "block_diag", "_chunk_cat"});
}

}  // namespace wick::ops
