// The arithmetic of dividing a product among caches and threads.
#pragma once

#include <algorithm>
#include <cstdint>

namespace wick::matrix {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kCacheLine = 64;

constexpr int64_t blocks_in(int64_t size, int64_t block) { return (size + block - 1) / block; }
constexpr int64_t round_up(int64_t size, int64_t unit) { return blocks_in(size, unit) * unit; }
/// Room for so many floats. Rows that are an odd number of cache lines apart begin in different sets of the cache.
constexpr int64_t in_odd_lines(int64_t floats) { return round_up(floats, 16) | 16; }

/// A block of at most about `most` that cuts `size` evenly, and is a multiple of `unit` unless it is all of it.
constexpr int64_t even_block(int64_t size, int64_t most, int64_t unit) {
  return std::min(size, round_up(blocks_in(size, blocks_in(size, std::max(most, unit))), unit));
}

struct Interval {
  int64_t first;
  int64_t end;

  [[nodiscard]] int64_t count() const { return end - first; }
};

/// One of `shares` near-equal parts of `count` things.
constexpr Interval share_of(int64_t count, int64_t share, int64_t shares) {
  return {count * share / shares, count * (share + 1) / shares};
}

/// How many threads would pay for their waking, which takes about as long as a few microseconds of arithmetic.
constexpr int64_t shares_for(double multiply_adds) {
  return static_cast<int64_t>(std::min<double>(multiply_adds / (1 << 19), INT32_MAX));
}
/// Into how many parts to cut the work of each, so that a fast thread can take some from a slow one.
constexpr int64_t parts_per_share(double multiply_adds, int64_t shares) {
  return std::clamp<int64_t>(shares_for(multiply_adds) / shares / 3, 1, 3);
}

/// Hands out consecutive pieces of scratch memory. Without memory it only adds up their sizes.
class Scratch {
 public:
  explicit Scratch(char* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(int64_t count) {
    char* piece = memory_ == nullptr ? nullptr : memory_ + bytes_;
    bytes_ += round_up(count * int64_t{sizeof(T)}, kCacheLine);
    return reinterpret_cast<T*>(piece);
  }
  [[nodiscard]] int64_t bytes() const { return bytes_; }

 private:
  char* memory_;
  int64_t bytes_ = 0;
};

}  // namespace wick::matrix
