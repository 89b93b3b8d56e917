// Eager's rules for the sizes and strides of a result. Users can see strides, so they are matched exactly, for axes
// of size one too.
#pragma once

#include <span>

#include "graph/operands.h"

namespace wick::ops {

/// Numbered as LibTorch numbers them.
enum class MemoryFormat : uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

constexpr MemoryFormat channels_last_for(int rank) {
  return rank == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

/// A reason to decline, for operators whose kernels disagree on the layout of the result.
constexpr const char* kVolumeWithChannelsLast = "it has three dimensions, and its channels are last";

inline MemoryFormat memory_format(const Operands& args, int i, MemoryFormat otherwise) {
  return args.has(i) ? static_cast<MemoryFormat>(args.flag(i)) : otherwise;
}

/// A new tensor's layout.
Layout dense(Dtype dtype, const Sizes& sizes, MemoryFormat format = MemoryFormat::Contiguous);
/// The layout of empty_like.
Layout dense_like(const Layout& source, Dtype dtype, MemoryFormat format = MemoryFormat::Preserve);
/// Channels-last if the strides look like it.
MemoryFormat suggested_format(const Layout& layout);

/// Whether the strides are just those of a new contiguous tensor.
bool has_plain_strides(const Layout& layout);
bool is_contiguous(const Layout& layout);
/// In two or three spatial dimensions.
bool is_channels_last(const Layout& layout);
/// Whether the elements fill a stretch of memory, in any order.
bool is_dense(const Layout& layout);

/// Widens `sizes` so that `other` broadcasts to them.
void broadcast(Sizes& sizes, const Sizes& other);
/// Sets the strides that eager's TensorIterator gives a result of these sizes.
void follow_operands(Layout& result, std::span<const Layout* const> operands);

Layout expanded(const Layout& source, const Sizes& sizes);
/// The same elements with other sizes, of which one may be -1. Declines if that takes a copy.
Layout reshaped(const Layout& source, const Sizes& sizes);
/// A tensor without dimensions as a vector of one element.
Layout at_least_1d(const Layout& source);
void swap_axes(Layout& layout, int a, int b);
Layout narrowed(const Layout& source, int axis, Size start, Size length);

}  // namespace wick::ops
