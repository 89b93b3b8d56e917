#pragma once

#include <vector>

#include "matrix/blocking.h"
#include "matrix/product.h"

namespace wick::matrix {

/// Runs the shares one after another.
class InTurn final : public Workers {
 public:
  explicit InTurn(int64_t count) : count_(count) {}

  [[nodiscard]] int64_t grant(int64_t /*wanted*/) const override { return count_; }
  void run(int64_t shares, int64_t scratch_bytes, absl::FunctionRef<void(int64_t, char*)> work) override {
    struct alignas(kCacheLine) Line {};
    std::vector<Line> scratch(blocks_in(scratch_bytes, kCacheLine) + 1);
    for (int64_t share = 0; share < shares; ++share) work(share, reinterpret_cast<char*>(scratch.data()));
  }

 private:
  int64_t count_;
};

}  // namespace wick::matrix
