// Matrix products and convolutions at run time. This folder decides the blocks, moves the data and divides the work
// among threads. The arithmetic is generated: tiles for the sums, and a fused kernel for what follows them.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <numeric>
#include <optional>
#include <span>

#include "ir/layout.h"
#include "ir/product.h"
#include "target/tiles.h"

namespace wick::matrix {

/// Strides are in elements.
struct Operand {
  void* data = nullptr;
  PerAxis<int64_t> sizes;
  PerAxis<int64_t> strides;

  /// Axes are counted from the end, where -1 is the last.
  [[nodiscard]] int64_t size(int axis) const { return sizes[sizes.size() + axis]; }
  [[nodiscard]] int64_t stride(int axis) const { return strides[strides.size() + axis]; }
  [[nodiscard]] int64_t elements() const {
    return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
  }
};

struct Product : ir::ProductOf<Operand> {
  [[nodiscard]] int batch_axes() const { return target.sizes.size() - 2; }
  [[nodiscard]] int64_t batches() const;
  [[nodiscard]] int64_t rows() const { return target.size(-2); }
  [[nodiscard]] int64_t columns() const { return target.size(-1); }
  /// Of each tap.
  [[nodiscard]] int64_t depth() const { return left.size(-1); }
  [[nodiscard]] double multiply_adds() const;
  /// Where one of the three operands begins in a batch, in elements.
  [[nodiscard]] int64_t offset(const Operand& operand, int64_t batch) const;
  template <class T>
  [[nodiscard]] T* start(const Operand& operand, int64_t batch) const {
    return static_cast<T*>(operand.data) + offset(operand, batch);
  }

  const Tiles* tiles = nullptr;  // For the coding of its right operand.
};

/// Finished sums, while they are in the cache.
struct Block {
  int64_t batch;
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
  float* sums;
  int64_t step;              // From row to row.
  float* weights = nullptr;  // In attention, where the softmax of the sums goes. It has the same step.
  char* scratch = nullptr;   // For that kernel's own use.
};

/// Takes a block to wherever it belongs. Without one, the sums go to the product's target.
using Epilogue = std::optional<absl::FunctionRef<void(const Block&)>>;

/// The threads of whoever runs the product.
class Workers {
 public:
  /// As many of the wanted threads as there are, and at least one.
  [[nodiscard]] virtual int64_t grant(int64_t wanted) const = 0;
  /// Runs each share with scratch memory of its own, which is aligned to a cache line.
  virtual void run(int64_t shares, int64_t scratch_bytes,
                   absl::FunctionRef<void(int64_t share, char* scratch)> work) = 0;

 protected:
  ~Workers() = default;
};

struct Task {
  const Product& product;
  Epilogue epilogue;
  std::atomic<bool>& has_failed;  // Set if a row that must be finite is not.
};

/// Runs products that do not depend on each other, in one visit to the threads.
void multiply(std::span<const Task> tasks, Workers& workers);

struct Attention {
  const Product& scores;
  absl::FunctionRef<void(const Block&)> softmax;
  int64_t softmax_scratch_bytes;
  Task mix;
  bool is_causal;
};

/// What attention takes at once: the same few rows of several heads that share their keys and values.
struct AttentionBlock {
  int64_t heads;
  int64_t rows;

  [[nodiscard]] int64_t all_rows() const { return heads * rows; }
};
AttentionBlock block_of(const Attention& attention, const Target& target);

/// Runs the scores, a softmax over their rows and the mix, a block at a time. Neither the scores nor their softmax are
/// ever whole in memory.
void attend(const Attention& attention, Workers& workers);

}  // namespace wick::matrix
