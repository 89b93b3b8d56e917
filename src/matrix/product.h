// Matrix products and convolutions at run time. This folder decides the blocks, moves the data and divides the work
// among threads. The arithmetic is generated: tiles for the sums, and a fused kernel for what follows them.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <optional>
#include <span>

#include "ir/layout.h"
#include "ir/window.h"
#include "x86/tile.h"

namespace wick::matrix {

/// Strides are in elements.
struct Operand {
  float* data = nullptr;
  PerAxis<int64_t> sizes;
  PerAxis<int64_t> strides;

  /// Axes are counted from the end, where -1 is the last.
  [[nodiscard]] int64_t size(int axis) const { return sizes[sizes.size() + axis]; }
  [[nodiscard]] int64_t stride(int axis) const { return strides[strides.size() + axis]; }
};

/// An ir::Product with its addresses and sizes filled in.
struct Product {
  Operand target;
  Operand left;
  Operand right;
  std::optional<ir::Window> window;
  bool is_depthwise = false;
  bool is_packed = false;
  bool is_causal = false;
  int64_t finite_rows = 0;

  [[nodiscard]] int batch_axes() const { return target.sizes.size() - 2; }
  [[nodiscard]] int64_t batches() const;
  [[nodiscard]] int64_t rows() const { return target.size(-2); }
  [[nodiscard]] int64_t columns() const { return target.size(-1); }
  [[nodiscard]] int64_t taps() const { return window ? (*window)[0].taps * (*window)[1].taps : 1; }
  /// Of each tap.
  [[nodiscard]] int64_t depth() const { return left.size(-1); }
  [[nodiscard]] double multiply_adds() const;
  /// The first element of one of the three operands in a batch.
  [[nodiscard]] float* start(const Operand& operand, int64_t batch) const;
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
void multiply(std::span<const Task> tasks, const x86::Tiles& tiles, Workers& workers);

struct Softmax {
  absl::FunctionRef<void(const Block&)> kernel;
  int64_t scratch_bytes;
};

/// Runs `scores`, a softmax over its rows and `mix`, a few rows at a time. Neither the scores nor their softmax are
/// ever whole in memory.
void attend(const Product& scores, const Softmax& softmax, const Task& mix, const x86::Tiles& tiles, Workers& workers);

}  // namespace wick::matrix
