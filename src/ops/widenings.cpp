#include "ops/widenings.h"

#include "ops/reducer.h"
#include "ops/strides.h"

namespace wick::ops {

void Widenings::note(const Operator& op, const Operands& args, const Lowering& l) {
  if (op.effect != Effect::Create || !is_f32_or_half(l.result().dtype)) return;
  const View result = l.unwritten_result();
  if (op.name == "_to_copy") {
    const View source = l.view(0);
    const Dtype from = source.layout.dtype;
    const bool is_lossless = from == Dtype::I8 || (is_half(from) && result.layout.dtype == Dtype::F32);
    if (is_lossless && have_same_places(source.layout, result.layout))
      copies_[result.buffer] = {result.layout, {source}};
  } else if (op.name == "mul.Tensor" && result.layout.rank() == 2 && args.is_tensor(0) && args.is_tensor(1)) {
    note_scaling(l.view(0), l.view(1), result);
    note_scaling(l.view(1), l.view(0), result);
  }
}

void Widenings::note_scaling(const View& factor, const View& scale, const View& result) {
  const auto source = factor.layout.dtype == Dtype::I8 ? NarrowSource{factor} : source_of(factor);
  if (!source || source->scale || source->stored.layout.dtype != Dtype::I8 || !is_float(scale.layout.dtype) ||
      !std::ranges::equal(factor.layout.sizes, result.layout.sizes, same)) {
    return;
  }
  copies_[result.buffer] = {result.layout,
                            {source->stored, View{scale.buffer, expanded(scale.layout, result.layout.sizes)}}};
}

void Widenings::forget() {
  copies_ = {};
  last_widened_.reset();
}

std::optional<NarrowSource> Widenings::source_of(const View& wide) const {
  const auto found = copies_.find(wide.buffer);
  if (found == copies_.end() || found->second.wide.dtype != wide.layout.dtype) return std::nullopt;
  auto [whole, source] = found->second;
  if (!source.scale) {
    View part{source.stored.buffer, wide.layout};
    part.layout.dtype = source.stored.layout.dtype;
    part.layout.offset += source.stored.layout.offset;
    return NarrowSource{part};
  }
  if (!wide.layout.offset.is(0)) return std::nullopt;
  if (wide.layout.rank() == 3 && wide.layout.strides[0].is(0)) {  // As matmul repeats weights for a batch.
    for (Layout* layout : {&whole, &source.stored.layout, &source.scale->layout}) {
      layout->sizes.insert(0, wide.layout.sizes[0]);
      layout->strides.insert(0, 0);
    }
  }
  if (have_same_places(wide.layout, whole)) return source;
  for (Layout* layout : {&whole, &source.stored.layout, &source.scale->layout})
    swap_axes(*layout, layout->rank() - 2, layout->rank() - 1);
  return have_same_places(wide.layout, whole) ? std::optional(source) : std::nullopt;
}

View Widenings::widened(Lowering& l, const View& view) {
  if (view.layout.dtype == Dtype::F32) return view;
  if (last_widened_ && is_same_view(last_widened_->first, view)) return last_widened_->second;
  // The copy has its axes in the same order, by the strides of this call, and leaves out those that only repeat.
  const Layout& layout = view.layout;
  Sizes stored = layout.sizes;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis].is(0)) stored[axis] = 1;
  }
  View copy =
      temporary_like(l, layout.strides, stored, [&](const Index& at) { return cast(l.load(view, at), Dtype::F32); });
  copy.layout.sizes = layout.sizes;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis].is(0)) copy.layout.strides[axis] = 0;
  }
  last_widened_.emplace(view, copy);
  return copy;
}

}  // namespace wick::ops
