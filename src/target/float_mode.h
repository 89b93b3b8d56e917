// The thread's floating-point control register, which no ATen call mentions and every kernel obeys.
#pragma once

#include <cstdint>

namespace wick {

enum class FloatMode : uint8_t {
  Usual,
  FlushesDenormals,
  Other,  // Another direction of rounding, or exceptions that trap.
};

namespace float_control {

#ifdef __x86_64__
constexpr uint64_t kMeaningful = 0xFFC0;
constexpr uint64_t kUsual = 0x1F80;
constexpr uint64_t kFlushing = kUsual | 0x8040;
inline uint64_t read() { return __builtin_ia32_stmxcsr(); }
inline void write(uint64_t bits) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
constexpr uint64_t kMeaningful = 0x1C09F00;
constexpr uint64_t kUsual = 0;
constexpr uint64_t kFlushing = 0x1000000;
inline uint64_t read() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
inline void write(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else  // The mode is unknown, so nothing is recorded.
constexpr uint64_t kMeaningful = 3;
constexpr uint64_t kUsual = 0;
constexpr uint64_t kFlushing = 1;
inline uint64_t read() { return 2; }
inline void write(uint64_t /*bits*/) {}
#endif

}  // namespace float_control

inline FloatMode current_float_mode() {
  const uint64_t bits = float_control::read() & float_control::kMeaningful;
  if (bits == float_control::kUsual) return FloatMode::Usual;
  return bits == float_control::kFlushing ? FloatMode::FlushesDenormals : FloatMode::Other;
}

/// Sets one of the two known modes for its lifetime.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode mode)
      : before_(float_control::read()),
        during_((before_ & ~float_control::kMeaningful) |
                (mode == FloatMode::Usual ? float_control::kUsual : float_control::kFlushing)) {
    if (during_ != before_) float_control::write(during_);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (during_ != before_) float_control::write(before_);
  }

 private:
  uint64_t before_;
  uint64_t during_;
};

}  // namespace wick
