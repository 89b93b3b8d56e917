#pragma once

#include <cstdint>
#include <string_view>

namespace wick {

/// Element types, numbered as LibTorch numbers them.
enum class Dtype : uint8_t {
  U8 = 0,
  I8 = 1,
  I16 = 2,
  I32 = 3,
  I64 = 4,
  F16 = 5,
  F32 = 6,
  F64 = 7,
  Bool = 11,
  BF16 = 15
};

constexpr bool is_dtype(int64_t number) { return (number >= 0 && number <= 7) || number == 11 || number == 15; }
constexpr bool is_half(Dtype dtype) { return dtype == Dtype::F16 || dtype == Dtype::BF16; }
constexpr bool is_f32_or_half(Dtype dtype) { return dtype == Dtype::F32 || is_half(dtype); }
constexpr bool is_float(Dtype dtype) { return dtype == Dtype::F32 || dtype == Dtype::F64 || is_half(dtype); }
constexpr bool is_integer(Dtype dtype) { return dtype <= Dtype::I64; }

/// Booleans, then integers, then reals.
constexpr int category(Dtype dtype) { return is_float(dtype) ? 2 : (dtype == Dtype::Bool ? 0 : 1); }
/// Whether eager lets a result be written to a tensor of another dtype.
constexpr bool can_cast(Dtype from, Dtype to) { return category(from) <= category(to); }

constexpr int bytes_of(Dtype dtype) {
  if (dtype == Dtype::I64 || dtype == Dtype::F64) return 8;
  if (dtype == Dtype::I32 || dtype == Dtype::F32) return 4;
  return dtype == Dtype::I16 || is_half(dtype) ? 2 : 1;
}

/// The type in which arithmetic on a dtype happens. Narrower types are only loaded, stored, selected and cast.
constexpr Dtype arithmetic_type(Dtype dtype) {
  if (bytes_of(dtype) >= 4) return dtype;
  return is_half(dtype) ? Dtype::F32 : Dtype::I32;
}

constexpr std::string_view name_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::U8: return "u8";
    case Dtype::I8: return "i8";
    case Dtype::I16: return "i16";
    case Dtype::I32: return "i32";
    case Dtype::I64: return "i64";
    case Dtype::F16: return "f16";
    case Dtype::F32: return "f32";
    case Dtype::F64: return "f64";
    case Dtype::Bool: return "bool";
    case Dtype::BF16: return "bf16";
  }
  return "?";
}

}  // namespace wick
