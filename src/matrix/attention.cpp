// Attention takes whole rows of scores, so its softmax is the ordinary fused kernel, with whatever the model does to
// the scores first. Memory is a few rows for each thread, and one head's keys and values in panels.
#include <utility>

#include "matrix/delivery.h"
#include "matrix/division.h"
#include "matrix/multiplier.h"

namespace wick::matrix {
namespace {

constexpr int64_t kLeastRows = 2 * int64_t{x86::kTileRows};
constexpr int64_t kMostRows = 8 * int64_t{x86::kTileRows};

/// One of the two right operands. It is packed once for all the rows of a batch.
class PackedOnce {
 public:
  PackedOnce(const Product& product, int lanes, Scratch& scratch)
      : product_(product),
        lanes_(lanes),
        packs_(!product.is_packed && !Multiplier::reads_in_place(product.rows())),
        panels_(scratch.take<float>(packs_ ? packed_elements(product.depth(), product.columns(), lanes) : 0)) {}

  [[nodiscard]] bool gives_panels() const { return packs_ || product_.is_packed; }

  const Right& of(int64_t batch) {
    const Right right = right_of(product_, batch);
    // Grouped queries share their keys and values.
    if (std::exchange(source_, right.data) != right.data) ready_ = packs_ ? pack(right, lanes_, panels_) : right;
    return ready_;
  }

 private:
  const Product& product_;
  int lanes_;
  bool packs_;
  float* panels_;
  const float* source_ = nullptr;
  Right ready_{};
};

class Attention {
 public:
  Attention(const Product& scores, const Softmax& softmax, const Task& mix, const x86::Tiles& tiles, Scratch& scratch)
      : scores_(scores),
        softmax_(softmax),
        mix_(mix),
        lanes_(tiles.lanes()),
        step_(in_odd_lines(scores.columns())),
        mix_step_(round_up(mix.product.columns(), lanes_)),
        block_rows_(rows_per_block(scores)),
        sums_(scratch.take<float>(block_rows_ * step_)),
        weights_(scratch.take<float>(block_rows_ * step_)),
        mixed_(scratch.take<float>(block_rows_ * mix_step_)),
        softmax_scratch_(scratch.take<char>(softmax.scratch_bytes)),
        from_weights_(reading_weights()),
        queries_(scores, block_rows_, scratch),
        weight_rows_(from_weights_, block_rows_, scratch),
        keys_(scores, lanes_, scratch),
        values_(mix.product, lanes_, scratch),
        scorer_(scores, keys_.gives_panels(), tiles, scratch),
        mixer_(mix.product, values_.gives_panels(), tiles, scratch) {}

  static int64_t rows_per_block(const Product& scores) {
    const int64_t fitting = caches().second / 4 / (2 * scores.columns() * kFloat);
    return even_block(scores.rows(), std::clamp(fitting, kLeastRows, kMostRows), x86::kTileRows);
  }

  /// Blocks are numbered from the last rows of a batch, which cost the most under a causal mask.
  void run(Interval numbers) {
    const int64_t blocks = blocks_in(scores_.rows(), block_rows_);
    for (int64_t number = numbers.first; number < numbers.end; ++number) {
      const int64_t first = (blocks - 1 - number % blocks) * block_rows_;
      run_block(number / blocks, {first, std::min(first + block_rows_, scores_.rows())});
    }
  }

 private:
  [[nodiscard]] Product reading_weights() const {
    return {.target = {.sizes = {block_rows_, 1}, .strides = {}},
            .left = {weights_, {block_rows_, scores_.columns()}, {step_, 1}},
            .right = {},
            .window = {}};
  }

  void run_block(int64_t batch, Interval rows) {
    // The last rows take every value, so that one which is not finite shows in the result.
    const bool skips = scores_.is_causal && rows.end < scores_.rows();
    const int64_t length = skips ? std::min(rows.end, scores_.columns()) : scores_.columns();
    queries_.assign(batch, rows);
    scorer_.run(queries_, keys_.of(batch), {0, length}, scores_.depth(), sums_, step_);
    softmax_.kernel({batch, rows.first, rows.count(), 0, length, sums_, step_, weights_, softmax_scratch_});

    const Block block =
        place_block(mix_, {batch, rows.first, rows.count(), 0, mix_.product.columns(), mixed_, mix_step_}, lanes_);
    weight_rows_.assign(0, {0, rows.count()});
    mixer_.run(weight_rows_, values_.of(batch), {0, block.columns}, length, block.sums, block.step);
    deliver(mix_, block);
  }

  const Product& scores_;
  const Softmax& softmax_;
  const Task& mix_;
  int lanes_;
  int64_t step_;
  int64_t mix_step_;
  int64_t block_rows_;
  float* sums_;
  float* weights_;
  float* mixed_;
  char* softmax_scratch_;
  Product from_weights_;
  Rows queries_;
  Rows weight_rows_;
  PackedOnce keys_;
  PackedOnce values_;
  Multiplier scorer_;
  Multiplier mixer_;
};

}  // namespace

void attend(const Product& scores, const Softmax& softmax, const Task& mix, const x86::Tiles& tiles, Workers& workers) {
  const int64_t blocks = scores.batches() * blocks_in(scores.rows(), Attention::rows_per_block(scores));
  const double work = scores.multiply_adds() + mix.product.multiply_adds();
  const int64_t shares = workers.grant(std::min(blocks, shares_for(work)));
  // Whole batches, where there are enough, so that no two threads pack the same keys.
  const int64_t most_parts = scores.batches() >= 4 * shares ? scores.batches() : blocks;
  const int64_t parts = std::min(most_parts, shares * parts_per_share(work, shares));
  Dealer dealer;
  Scratch measure;
  const Attention measured(scores, softmax, mix, tiles, measure);
  workers.run(shares, measure.bytes(), [&](int64_t share, char* memory) {
    Scratch scratch(memory);
    Attention attention(scores, softmax, mix, tiles, scratch);
    dealer.deal(parts, share, shares, [&](int64_t part) {
      const Interval units = share_of(most_parts, part, parts);
      attention.run({units.first * (blocks / most_parts), units.end * (blocks / most_parts)});
    });
  });
}

}  // namespace wick::matrix
