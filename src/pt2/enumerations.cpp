#include "pt2/enumerations.h"

#include "pt2/errors.h"

namespace wick::detail {
namespace {

/// The values are numbered from `first` on.
template <class T, size_t kCount>
T numbered(const std::array<T, kCount>& values, int64_t first, Json number, const char* what) {
  const int64_t value = number.integer();
  if (value < first || value >= first + std::ssize(values)) refuse("it has the unknown ", what, " ", value);
  return values[value - first];
}

}  // namespace

c10::ScalarType read_dtype(Json number) {
  using enum c10::ScalarType;
  constexpr int64_t kFirstRare = 28;
  constexpr std::array kCommon{Byte,   Char,        Short,        Int,           Long, Half,    Float,
                               Double, ComplexHalf, ComplexFloat, ComplexDouble, Bool, BFloat16};
  constexpr std::array kRare{UInt16,          Float8_e4m3fn,  Float8_e5m2, Float8_e4m3fnuz,
                             Float8_e5m2fnuz, Float8_e8m0fnu, UInt32,      UInt64};
  return number.integer() < kFirstRare ? numbered(kCommon, 1, number, "dtype")
                                       : numbered(kRare, kFirstRare, number, "dtype");
}

c10::Layout read_layout(Json number) {
  using enum c10::Layout;
  return numbered(std::array{Sparse, SparseCsr, SparseCsc, SparseBsr, SparseBsc, Mkldnn, Strided}, 1, number, "layout");
}

c10::MemoryFormat read_memory_format(Json number) {
  using enum c10::MemoryFormat;
  return numbered(std::array{Contiguous, ChannelsLast, ChannelsLast3d, Preserve}, 1, number, "memory format");
}

}  // namespace wick::detail
