#include "byte_peak.h"

#include <stdexcept>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace wick::bench {
namespace {

#ifdef __x86_64__
constexpr int kByteChains = 12;
constexpr int kByteSteps = 4096;

// A macro, since each function needs instructions of its own. The empty statements keep the compiler from folding.
#define BYTE_KERNEL(name, features, Vector, next_sum)         \
  [[gnu::target(features)]] double name() {                   \
    Vector sums[kByteChains]{};                               \
    Vector bytes{};                                           \
    for (int step = 0; step < kByteSteps; ++step) {           \
      _Pragma("GCC unroll 16") for (auto& sum : sums) {       \
        asm volatile("" : "+v"(bytes));                       \
        sum = (next_sum);                                     \
        asm volatile("" : "+v"(sum));                         \
      }                                                       \
    }                                                         \
    return double{kByteChains} * kByteSteps * sizeof(Vector); \
  }

// NOLINTBEGIN(modernize-avoid-c-arrays, portability-simd-intrinsics, bugprone-macro-parentheses)
BYTE_KERNEL(with_avx512_vnni, "avx512vnni", __m512i, _mm512_dpbusd_epi32(sum, bytes, bytes))
BYTE_KERNEL(with_avx_vnni, "avxvnni", __m256i, _mm256_dpbusd_avx_epi32(sum, bytes, bytes))
BYTE_KERNEL(with_avx512, "avx512bw", __m512i, _mm512_add_epi16(sum, _mm512_maddubs_epi16(bytes, bytes)))
BYTE_KERNEL(with_avx2, "avx2", __m256i, _mm256_add_epi16(sum, _mm256_maddubs_epi16(bytes, bytes)))
// NOLINTEND(modernize-avoid-c-arrays, portability-simd-intrinsics, bugprone-macro-parentheses)
#endif

}  // namespace

double multiply_bytes() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni")) return with_avx512_vnni();
  if (__builtin_cpu_supports("avx512bw")) return with_avx512();
  if (__builtin_cpu_supports("avx2")) return __builtin_cpu_supports("avxvnni") ? with_avx_vnni() : with_avx2();
#endif
  throw std::runtime_error("this benchmark needs a CPU with AVX2");
}

}  // namespace wick::bench
