// A convolution as the product of its filters and the image's planes. The columns run through whole padded lines, so
// that each tap reads one stretch of memory. The sums in the padding's columns mean nothing, and nobody reads them.
#include "ops/convolution.h"

namespace wick::ops::convolution {
namespace {

// Planes of a round size would all begin in one set of the cache.
constexpr int64_t kPlaneGap = 16;

/// As [image, channel, y phase, x phase, y, x]. See ir::ProductForm.
View padded_planes(Lowering& l, const Convolution& c, const View& input) {
  const auto padded = [&](int axis) { return c.outputs(axis) + (c.window[axis].reach() - 1) / c.window[axis].stride; };
  Layout layout = dense(Dtype::F32, {c.input.sizes[kImage], c.input.sizes[kChannel], c.window[0].phases(),
                                     c.window[1].phases(), padded(0), padded(1)});
  layout.strides[kChannel] += kPlaneGap;
  layout.strides[kImage] = layout.sizes[kChannel] * layout.strides[kChannel];
  const Size overrun = c.window[1].reach() + l.target().panel_columns();  // Of the last vectors of the last tap.
  const View planes{l.allocate(dense(Dtype::F32, {layout.sizes[kImage] * layout.strides[kImage] + overrun})).buffer,
                    layout};

  for (int64_t phase = 0; phase < c.window[1].phases(); ++phase) {
    l.update({planes.buffer, narrowed(layout, 3, phase, 1)}, [&](const Index& at) {
      Index source{at[kImage], at[kChannel]};
      Value is_inside = l.constant(Dtype::Bool, 1);
      for (const int axis : {0, 1}) {
        const ir::Slide& slide = c.window[axis];
        const Size position = at[4 + axis] * slide.stride + (axis == 0 ? at[2] : phase) - slide.padding;
        const Size last = c.input.sizes[kY + axis] - 1;
        is_inside = is_inside & l.holds(position) & l.holds(last - position);
        source.push_back(clamp(position, 0, last));
      }
      return select(is_inside, l.load(input, source), 0);
    });
  }
  return planes;
}

}  // namespace

View on_planes(Lowering& l, const Convolution& c, const View& input, const View& weight) {
  const Size images = c.input.sizes[kImage];
  const Size filters = c.filters() / c.groups;
  const Size channels = c.weight.sizes[kChannel];
  const Size depth = channels * c.window[0].taps * c.window[1].taps;
  ir::ProductOf<View> product{
      .target = {},
      .left = restrided(weight, {images, c.groups, filters, depth}, {0, filters * depth, depth, 1}),
      .right = input};
  Size line = c.outputs(1);
  Size columns = c.outputs(0) * line;
  if (c.is_pointwise() && even_step(c.input, {kX, kY}).value_or(0).is(1)) {
    const Sizes& strides = c.input.strides;
    product.right = restrided(input, {images, c.groups, channels, columns},
                              {strides[kImage], channels * strides[kChannel], strides[kChannel], 1});
  } else {
    if (c.is_padded()) require_finite(l, weight);
    product.right = padded_planes(l, c, input);
    Layout& planes = product.right.layout;
    planes.sizes[kChannel] = channels;
    planes.sizes.insert(kChannel, c.groups);
    planes.strides.insert(kChannel, channels * planes.strides[kChannel]);
    product.form.planar_window = c.window;
    line = planes.sizes.back();
    columns = ceil_div(c.outputs(0) * line, l.target().panel_columns()) * l.target().panel_columns();
  }
  product.target = l.allocate(dense(Dtype::F32, {images, c.groups, filters, columns}));
  l.multiply(product);
  return restrided(product.target, c.result_sizes(), {c.filters() * columns, columns, line, 1});
}

}  // namespace wick::ops::convolution
