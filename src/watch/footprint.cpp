#include "watch/footprint.h"

#include <absl/hash/hash.h>

#include <array>
#include <cstring>

namespace wick::detail {

int64_t span_in_bytes(const Layout& layout) {
  int64_t last = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.sizes[axis].hint() == 0) return 0;
    last += (layout.sizes[axis].hint() - 1) * layout.strides[axis].hint();
  }
  return (last + 1) * bytes_of(layout.dtype);
}

Stretches::Stretches(const Layout& layout) : bytes_(bytes_of(layout.dtype)) {
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    const Step step{layout.strides[axis].hint() * bytes_, layout.sizes[axis].hint()};
    if (step.count == 1) continue;
    steps_.insert(static_cast<int>(std::ranges::upper_bound(steps_, step.bytes, {}, &Step::bytes) - steps_.begin()),
                  step);
  }
  for (; !steps_.empty() && steps_[0].bytes - bytes_ < kPageBytes; steps_.erase(0))
    bytes_ += (steps_[0].count - 1) * steps_[0].bytes;
}

int64_t Stretches::count() const {
  int64_t count = 1;
  for (const Step& step : steps_) count *= step.count;
  return count;
}

void Stretches::for_each(int64_t start, int axes, Visit visit) const {
  if (axes == 0) return visit(start, start + bytes_);
  const Step& step = steps_[axes - 1];
  for (int64_t i = 0; i < step.count; ++i) for_each(start + i * step.bytes, axes - 1, visit);
}

size_t sample_of(const Layout& layout, const char* data) {
  constexpr int64_t kGaps = 8;
  constexpr int64_t kPiece = 32;
  std::array<char, (kGaps + 1) * kPiece> pieces{};
  const int64_t element = bytes_of(layout.dtype);
  const int64_t bytes = span_in_bytes(layout);
  if (layout.numel().hint() * element != bytes) {
    for (int64_t piece = 0; piece <= kGaps; ++piece) {
      int64_t place = 0;
      for (int axis = 0; axis < layout.rank(); ++axis)
        place += (layout.sizes[axis].hint() - 1) * piece / kGaps * layout.strides[axis].hint();
      std::memcpy(&pieces[piece * kPiece], data + place * element, element);
    }
  } else if (bytes <= std::ssize(pieces)) {
    std::memcpy(pieces.data(), data, bytes);
  } else {
    for (int64_t piece = 0; piece <= kGaps; ++piece)
      std::memcpy(&pieces[piece * kPiece], data + (bytes - kPiece) * piece / kGaps, kPiece);
  }
  return absl::HashOf(std::string_view(pieces.data(), pieces.size()));
}

}  // namespace wick::detail
