#include "trace/data_checks.h"

#include <cstring>

namespace wick::detail {
namespace {

template <class T, class Test>
bool all_from_axis(const Layout& layout, int axis, const char* data, const Test& test) {
  const auto element = [](const char* address) {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
  };
  if (axis == layout.rank()) return test(element(data));
  const int64_t step = layout.strides[axis].hint() * int64_t{sizeof(T)};
  const int64_t count = step == 0 ? 1 : layout.sizes[axis].hint();
  bool all = true;
  if (axis + 1 < layout.rank()) {
    for (int64_t i = 0; i < count; ++i) all &= all_from_axis<T>(layout, axis + 1, data + i * step, test);
    return all;
  }
  // Four at a time with no branch, so that the loop runs at the speed of the loads.
  int64_t i = 0;
  const auto fails = [&](int64_t offset) { return static_cast<int>(!test(element(data + (i + offset) * step))); };
  int failures = 0;
  for (; i + 4 <= count; i += 4) failures |= (fails(0) | fails(1)) | (fails(2) | fails(3));
  for (; i < count; ++i) failures |= fails(0);
  return failures == 0;
}

template <class Test>
bool all_elements(const Layout& source, const char* data, const Test& test) {
  // Memory order is the fastest, and any order will do.
  Layout layout = source;
  for (int axis = 0; axis + 1 < layout.rank(); ++axis) {
    if (layout.sizes[axis] == 1 || (layout.sizes.back() != 1 && layout.strides[axis] >= layout.strides.back()))
      continue;
    std::swap(layout.sizes[axis], layout.sizes.back());
    std::swap(layout.strides[axis], layout.strides.back());
  }
  switch (layout.dtype) {
    case Dtype::I64: return all_from_axis<int64_t>(layout, 0, data, test);
    case Dtype::I32: return all_from_axis<int32_t>(layout, 0, data, test);
    case Dtype::I16: return all_from_axis<int16_t>(layout, 0, data, test);
    case Dtype::I8: return all_from_axis<int8_t>(layout, 0, data, test);
    default: return all_from_axis<uint8_t>(layout, 0, data, test);
  }
}

}  // namespace

bool passes(const ops::DataCheck& check, const Layout& layout, const char* data) {
  if (layout.is_empty()) return true;
  if (check.nonzero_as) {
    const uint64_t kept_bits = UINT64_MAX >> (64 - 8 * bytes_of(*check.nonzero_as));
    return all_elements(layout, data, [=](int64_t value) { return (value & kept_bits) != 0; });
  }
  const uint64_t low = check.low.hint();
  const uint64_t span = check.high.hint() - low;
  return all_elements(layout, data, [=](int64_t value) { return value - low < span; });
}

}  // namespace wick::detail
