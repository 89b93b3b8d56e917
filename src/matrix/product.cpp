#include "matrix/product.h"

#include <absl/container/fixed_array.h>

#include "matrix/delivery.h"
#include "matrix/division.h"
#include "matrix/multiplier.h"
#include "matrix/tiny.h"

namespace wick::matrix {
namespace {

// Reading an element of the right operand takes as long as multiplying about this many rows by it.
constexpr int64_t kRowsPerRead = 4;
// And delivering a result as long as this many steps of its depth.
constexpr int64_t kStepsPerResult = 8;

/// One thread's part of a product.
class ProductShare {
 public:
  ProductShare(const Task& task, int64_t shares, Scratch& scratch)
      : task_(task),
        product_(task.product),
        target_(product_.tiles->target),
        division_(product_, target_, shares),
        block_rows_(std::min(division_.most_rows(), most_block_rows(product_, target_))),
        block_columns_(std::min(division_.most_columns(), most_block_columns(product_, target_))),
        rows_(product_, block_rows_, target_, scratch),
        multiplier_(product_, product_.form.right.is_packed(), scratch),
        sums_(scratch.take<float>(
            is_direct(task, product_.columns(), target_.lanes()) ? 0 : block_rows_ * block_columns_)) {}

  void run(int64_t share, Dealer& dealer) {
    rows_.prepare();
    division_.for_each_part(share, dealer, [&](int64_t batch, Interval rows, Interval columns) {
      const int64_t block = std::min(block_rows_, even_block(rows.count(), block_rows_, target_.tile.rows));
      for (int64_t row = rows.first; row < rows.end; row += block) {
        run_rows(batch, {row, std::min(row + block, rows.end)}, columns);
      }
    });
  }

 private:
  void run_rows(int64_t batch, Interval rows, Interval all_columns) {
    rows_.assign({batch, batch + 1}, rows);
    const Right right = right_of(product_, batch);
    for (int64_t first = all_columns.first; first < all_columns.end; first += block_columns_) {
      const Interval columns{first, std::min(first + block_columns_, all_columns.end)};
      const Block block = place_block(
          task_, {batch, rows.first, rows.count(), first, columns.count(), sums_, block_columns_}, target_.lanes());
      multiplier_.run(rows_, right, columns, product_.depth(), block.sums, block.step);
      deliver(task_, block);
    }
  }

  const Task& task_;
  const Product& product_;
  const Target& target_;
  Division division_;
  int64_t block_rows_;
  int64_t block_columns_;
  Rows rows_;
  Multiplier multiplier_;
  float* sums_;
};

}  // namespace

int64_t Product::batches() const {
  int64_t count = 1;
  for (int axis = 0; axis < batch_axes(); ++axis) count *= target.sizes[axis];
  return count;
}

double Product::multiply_adds() const {
  const int64_t steps = (form.is_depthwise ? 2 : depth()) * form.taps() + kStepsPerResult;
  return static_cast<double>(batches() * (rows() + kRowsPerRead)) * static_cast<double>(round_up(columns(), 8) * steps);
}

int64_t Product::offset(const Operand& operand, int64_t batch) const {
  int64_t first = 0;
  for (int axis = batch_axes() - 1; batch > 0; --axis) {
    if (batch < target.sizes[axis]) return first + batch * operand.strides[axis];
    first += batch % target.sizes[axis] * operand.strides[axis];
    batch /= target.sizes[axis];
  }
  return first;
}

void multiply(std::span<const Task> tasks, Workers& workers) {
  double work = 0;
  for (const Task& task : tasks) work += task.product.multiply_adds();
  const int64_t shares = workers.grant(shares_for(work));
  if (tasks.size() == 1 && is_tiny(tasks[0])) {
    workers.run(shares, 0, [&](int64_t share, char* /*scratch*/) {
      multiply_tiny(tasks[0].product, share_of(tasks[0].product.batches(), share, shares));
    });
    return;
  }
  int64_t bytes = 0;
  for (const Task& task : tasks) {
    Scratch measure;
    const ProductShare measured(task, shares, measure);
    bytes = std::max(bytes, measure.bytes());
  }
  absl::FixedArray<Dealer, 4> dealers(tasks.size());
  workers.run(shares, bytes, [&](int64_t share, char* memory) {
    for (size_t number = 0; number < tasks.size(); ++number) {
      Scratch scratch(memory);
      ProductShare(tasks[number], shares, scratch).run(share, dealers[number]);
    }
  });
}

}  // namespace wick::matrix
