#pragma once

#include <algorithm>
#include <initializer_list>
#include <stdexcept>

#include "ir/dtype.h"
#include "symbolic/size.h"

namespace wick {

constexpr int kMaxRank = 10;

/// One item for each axis of a tensor. Tracing makes several for each operator, so it lives in place, and neither
/// clears nor copies what it does not use.
template <class T>
class PerAxis {
 public:
  PerAxis() {}  // NOLINT(modernize-use-equals-default): the items stay uninitialised
  PerAxis(int count, T value) {
    while (count-- > 0) push_back(value);
  }
  PerAxis(std::initializer_list<T> items) {
    for (const T& item : items) push_back(item);
  }
  PerAxis(const PerAxis& other) { *this = other; }
  PerAxis& operator=(const PerAxis& other) {  // NOLINT(bugprone-unhandled-self-assignment): it is harmless
    count_ = other.count_;
    for (int axis = 0; axis < count_; ++axis) items_[axis] = other.items_[axis];
    return *this;
  }

  [[nodiscard]] int size() const { return count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  T& operator[](int axis) { return items_[axis]; }
  const T& operator[](int axis) const { return items_[axis]; }
  T& back() { return items_[count_ - 1]; }
  [[nodiscard]] const T& back() const { return items_[count_ - 1]; }
  T* begin() { return items_; }
  T* end() { return items_ + count_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + count_; }

  void clear() { count_ = 0; }
  void push_back(T item) {
    if (count_ == kMaxRank) throw std::length_error("a tensor has more than 10 dimensions");
    items_[count_++] = item;
  }
  void insert(int axis, T item) {
    push_back(item);
    std::rotate(begin() + axis, end() - 1, end());
  }
  void erase(int axis) {
    std::copy(begin() + axis + 1, end(), begin() + axis);
    --count_;
  }

 private:
  int count_ = 0;
  union {
    T items_[kMaxRank];  // NOLINT(modernize-avoid-c-arrays)
  };
};

using Sizes = PerAxis<Size>;
using Axes = PerAxis<int>;

inline Size product(const Sizes& sizes) {
  Size all = 1;
  for (const Size size : sizes) all *= size;
  return all;
}

inline bool are_constant(const Sizes& sizes) { return std::ranges::all_of(sizes, &Size::is_constant); }

/// How a tensor lies in its storage, in elements.
struct Layout {
  Layout() {}  // NOLINT(modernize-use-equals-default): value-initialising would clear the unused axes

  Dtype dtype = Dtype::F32;
  Size offset;
  Sizes sizes;
  Sizes strides;

  [[nodiscard]] int rank() const { return sizes.size(); }
  [[nodiscard]] Size numel() const { return product(sizes); }
  [[nodiscard]] bool is_empty() const {
    return std::ranges::any_of(sizes, [](Size size) { return size == 0; });
  }
  [[nodiscard]] bool is_static() const { return offset.is_constant() && are_constant(sizes) && are_constant(strides); }

  /// The bytes of storage up to the end of the last element.
  [[nodiscard]] Size end_byte() const {
    Size last = offset;
    for (int axis = 0; axis < rank(); ++axis) {
      if (sizes[axis] == 0) return 0;
      last += (sizes[axis] - 1) * strides[axis];
    }
    return (last + 1) * bytes_of(dtype);
  }
};

/// Whether their sizes and strides are the same at any size.
inline bool have_same_places(const Layout& a, const Layout& b) {
  return std::ranges::equal(a.sizes, b.sizes, same) && std::ranges::equal(a.strides, b.strides, same);
}

/// The axes of a row-major tensor, from the innermost out.
inline Axes last_axis_first(int rank) {
  Axes order;
  for (int axis = rank - 1; axis >= 0; --axis) order.push_back(axis);
  return order;
}

/// `order` runs from the innermost axis out. Skipping empty axes compares each size with zero, which may add guards.
inline void set_dense_strides(Layout& layout, const Axes& order, bool skips_empty_axes) {
  for (Size& size : layout.sizes) size = abbreviated(size);
  layout.strides = layout.sizes;
  Size stride = 1;
  for (const int axis : order) {
    layout.strides[axis] = stride;
    if (!skips_empty_axes || layout.sizes[axis] != 0) stride *= layout.sizes[axis];
  }
}

}  // namespace wick
