#include "schedule/panels.h"

#include <algorithm>

namespace wick::schedule {
namespace {

// With this many results for each filter there are several blocks of rows, each of which would pack the weights again.
constexpr int64_t kLeastRows = 512;
constexpr int64_t kLeastRuns = 8;

/// A dot tile takes one row through small weights as fast as a panel would, unless vectors are wider than its own.
bool is_as_fast_in_place(const ir::Product& product, int lanes) {
  constexpr int64_t kMostElements = 1 << 18;  // Larger copies gain from huge pages.
  const Layout& right = product.right.layout;
  const int row_axis = right.rank() - 2;
  constexpr int64_t kLeastDepth = 128;  // A shorter one goes to adding up the lanes.
  return !product.form.window && right.sizes[row_axis].hint() >= kLeastDepth && lanes == 8 &&
         product.target.layout.sizes[row_axis].is(1) && right.strides[row_axis].is(1) &&
         right.numel().hint() <= kMostElements;
}

}  // namespace

std::optional<Panels> switch_to_panels(const ir::Program& program, ir::Product& product) {
  if (!program.runs(ir::Pass::Packing) || product.form.planar_window) return std::nullopt;
  const int lanes = program.target.lanes();
  ir::View source = product.right;
  Layout& layout = source.layout;
  const int batch_axes = layout.rank() - 2;
  for (int axis = 0; axis < batch_axes; ++axis) {
    if (layout.strides[axis].is(0) || layout.sizes[axis].is(1))
      std::tie(layout.sizes[axis], layout.strides[axis]) = std::pair(1, 0);
  }
  const bool repeats =
      std::ranges::any_of(std::span(layout.strides).last(2), [](Size stride) { return stride.is(0); }) ||
      layout.numel().hint() > layout.end_byte().hint() / bytes_of(layout.dtype) - layout.offset.hint();
  const bool is_narrow = 2 * layout.sizes.back().hint() < lanes;  // Its panel would be mostly padding.
  if (!layout.is_static() || repeats || is_narrow || product.form.is_depthwise || is_as_fast_in_place(product, lanes))
    return std::nullopt;

  ir::WeightFormat& format = product.form.right;
  format.panel_columns = program.target.panel_columns(layout.sizes.back().hint());
  int64_t elements = format.packed_elements(layout.sizes[batch_axes].hint(), layout.sizes.back().hint());
  for (int axis = batch_axes - 1; axis >= 0; --axis) {
    product.right.layout.strides[axis] = layout.sizes[axis].is(1) ? 0 : elements;
    elements *= layout.sizes[axis].hint();
  }
  product.right.layout.offset = 0;
  return Panels{{source, 0, format}, elements * bytes_of(format.dtype)};
}

std::optional<Pack> pack_on_each_run(ir::Program& program, ir::Product& product, int64_t runs) {
  const Layout& target = product.target.layout;
  const int64_t rows = target.sizes[target.rank() - 2].hint();
  const bool is_batched = !product.form.window && target.numel().hint() > rows * target.sizes.back().hint();
  if (product.form.right.is_packed() || is_batched || (rows < kLeastRows && runs < kLeastRuns)) return std::nullopt;
  std::optional<Panels> panels = switch_to_panels(program, product);
  if (!panels) return std::nullopt;
  product.right.buffer = panels->pack.target = program.add_buffer({.bytes = panels->bytes});
  return panels->pack;
}

}  // namespace wick::schedule
