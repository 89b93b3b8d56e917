#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace wick::fuzz {

/// SplitMix64's finaliser, over two words.
constexpr uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = a * 0xD1342543DE82EF95 + (b + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

/// Each draw takes one word whatever its range, so that other sizes do not change the choices that follow.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(seed) {}

  uint64_t word() { return mix(seed_, count_++); }
  double unit() { return static_cast<double>(word() >> 11) * 0x1p-53; }
  /// 0 if `count` is.
  int64_t below(int64_t count) { return static_cast<int64_t>(unit() * static_cast<double>(count)); }
  int64_t between(int64_t least, int64_t most) { return least + below(most - least + 1); }
  bool percent(int chance) { return below(100) < chance; }

  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(std::ssize(items))];
  }
  template <class Items>
  const auto& pick(const Items& items) {
    return items[below(std::ssize(items))];
  }

  std::vector<int64_t> permutation(int64_t count) {
    std::vector<int64_t> order;
    for (int64_t next = 0; next < count; ++next) {
      order.push_back(next);
      std::swap(order.back(), order[below(next + 1)]);
    }
    return order;
  }

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

}  // namespace wick::fuzz
