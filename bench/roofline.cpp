#include "roofline.h"

#include <algorithm>
#include <array>
#include <future>
#include <memory>

namespace wick::bench {
namespace {

using Vector128 = float __attribute__((vector_size(16)));
using Vector256 = float __attribute__((vector_size(32)));
using Vector512 = float __attribute__((vector_size(64)));

/// The unit of traffic: long enough that the loop's own work is hidden.
struct alignas(64) Block {
  std::array<float, 64> values;
};

struct Streams {
  std::vector<Block> in;
  std::vector<Block> out;
};

// More independent chains than any CPU's FMA latency times its FMA units, and few enough for 16 registers.
constexpr int kChains = 12;
constexpr int kSteps = 4096;

// One sequence of reads is the fastest from a near cache. From memory, several with prefetches are.
constexpr size_t kManyParts = 4;
constexpr size_t kBlocksAhead = 8;

/// Keeps the compiler from removing the work that made `value`, or assuming anything of it afterwards.
template <class T>
[[gnu::always_inline]] inline void escape(T& value) {
  asm volatile("" : "+m"(value) : : "memory");
}

/// Returns the number of floating-point operations done.
template <class Vector>
[[gnu::always_inline]] inline double multiply_add() {
  std::array<Vector, kChains + 2> seeds{};
  escape(seeds);
  const Vector factor = seeds[kChains];
  const Vector term = seeds[kChains + 1];
  std::array<Vector, kChains> chains{};
#pragma GCC unroll 16
  for (int i = 0; i < kChains; ++i) chains[i] = seeds[i];
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 16
    for (Vector& chain : chains) chain = chain * factor + term;
  }
#pragma GCC unroll 16
  for (int i = 0; i < kChains; ++i) seeds[i] = chains[i];
  escape(seeds);
  return 2.0 * kChains * kSteps * sizeof(Vector) / sizeof(float);
}

/// Reads and writes in step, as a fused kernel does, so that the two overlap. It reads kParts parts side by side.
template <class Vector, size_t kParts>
[[gnu::always_inline]] inline void stream(Streams& streams) {
  using Unit = volatile Vector;
  const size_t reads = streams.in.size();
  const size_t writes = streams.out.size();
  const Block* in = streams.in.data();
  Block* out = streams.out.data();
  size_t done = 0;
  Vector value{};
  const auto read = [&]() __attribute__((always_inline)) {
    const size_t place = done % kParts * (reads / kParts) + done / kParts;
    ++done;
    if constexpr (kParts > 1) {
      const auto* ahead = reinterpret_cast<const char*>(in + std::min(place + kBlocksAhead, reads - 1));
      for (size_t byte = 0; byte < sizeof(Block); byte += alignof(Block)) __builtin_prefetch(ahead + byte);
    }
    const auto* units = reinterpret_cast<const Unit*>(in + place);
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof(Block) / sizeof(Vector); ++i) value = units[i];
  };
  const auto write = [&]() __attribute__((always_inline)) {
    auto* units = reinterpret_cast<Unit*>(out++);
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof(Block) / sizeof(Vector); ++i) units[i] = value;
  };
  int64_t lead = 0;  // Of the reads over the writes, in shares of reads * writes.
  for (size_t step = 0; step < reads + writes; ++step) {
    if (lead <= 0) {
      read();
      lead += static_cast<int64_t>(writes);
    } else {
      write();
      lead -= static_cast<int64_t>(reads);
    }
  }
}

struct Kernels {
  double (*multiply_add)();
  std::array<void (*)(Streams&), 2> streams;
};

#if defined(__x86_64__)
[[gnu::target("avx512f")]] double multiply_add_avx512() { return multiply_add<Vector512>(); }
template <size_t kParts>
[[gnu::target("avx512f")]] void stream_avx512(Streams& streams) {
  stream<Vector512, kParts>(streams);
}
[[gnu::target("avx2,fma")]] double multiply_add_avx2() { return multiply_add<Vector256>(); }
template <size_t kParts>
[[gnu::target("avx2,fma")]] void stream_avx2(Streams& streams) {
  stream<Vector256, kParts>(streams);
}
#endif

Kernels widest_kernels() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return {multiply_add_avx512, {stream_avx512<1>, stream_avx512<kManyParts>}};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return {multiply_add_avx2, {stream_avx2<1>, stream_avx2<kManyParts>}};
#endif
  return {[] { return multiply_add<Vector128>(); },
          {[](Streams& streams) { stream<Vector128, 1>(streams); },
           [](Streams& streams) { stream<Vector128, kManyParts>(streams); }}};
}

/// Runs round(thread) on every thread at once, and returns the mean of the results.
template <class F>
double mean_over_threads(int threads, const F& round) {
  std::vector<std::future<double>> others;
  for (int thread = 1; thread < threads; ++thread) others.push_back(std::async(std::launch::async, round, thread));
  double sum = round(0);
  for (std::future<double>& other : others) sum += other.get();
  return sum / threads;
}

std::vector<Block> blocks_for(int64_t bytes) {
  return std::vector<Block>(std::max<size_t>(1, static_cast<size_t>(bytes) / sizeof(Block)));
}

}  // namespace

Round arithmetic_limit(int threads) {
  const auto kernel = widest_kernels().multiply_add;
  const double flops = kernel() * threads;
  return [=](double seconds) {
    return mean_over_threads(threads, [&](int /*thread*/) { return time_round(kernel, seconds); }) / flops;
  };
}

Round traffic_limit(int64_t bytes_read, int64_t bytes_written, int threads) {
  const auto kernels = widest_kernels().streams;
  const auto shares = std::make_shared<std::vector<Streams>>(
      threads, Streams{blocks_for(bytes_read / threads), blocks_for(bytes_written / threads)});
  return [=](double seconds) {
    const auto time = [&](void (*kernel)(Streams&)) {
      return mean_over_threads(threads, [&](int thread) {  //
        return time_round([&] { kernel((*shares)[thread]); }, seconds / 2);
      });
    };
    return std::min(time(kernels[0]), time(kernels[1]));
  };
}

}  // namespace wick::bench
