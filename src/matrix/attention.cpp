// Attention takes whole rows of scores, so its softmax is the ordinary fused kernel, with whatever the model does to
// the scores first. Memory is a few rows for each thread, and one head's keys and values in panels.
//
// Grouped queries read each key and value once: a few rows of several heads are stacked into one block, and many rows
// share the panels.
#include <numeric>
#include <utility>

#include "matrix/delivery.h"
#include "matrix/division.h"
#include "matrix/multiplier.h"

namespace wick::matrix {
namespace {

constexpr int64_t kLeastTiles = 2;
constexpr int64_t kMostTiles = 8;

/// One of the two products, for a stack of heads.
class Factor {
 public:
  Factor(const Product& product, int64_t heads, Scratch& scratch)
      : Factor(product, stacked(product, heads), product.tiles->target, scratch) {}

  void run(const Rows& rows, int64_t batch, int64_t columns, int64_t depth, float* sums, int64_t step) {
    const Right right = right_of(product_, batch);
    if (std::exchange(source_, right.data) != right.data) ready_ = packs_ ? pack(right, width_, panels_) : right;
    multiplier_.run(rows, ready_, {0, columns}, depth, sums, step);
  }

 private:
  Factor(const Product& product, const Product& stack, const Target& target, Scratch& scratch)
      : product_(product),
        width_(target.panel_columns(product.columns())),
        packs_(!product.form.right.is_packed() && !reads_in_place(stack, target)),
        panels_(scratch.take<float>(packs_ ? packed_elements(product.depth(), product.columns(), target) : 0)),
        multiplier_(stack, packs_ || product.form.right.is_packed(), scratch) {}

  static Product stacked(Product product, int64_t heads) {
    product.target.sizes[product.batch_axes()] *= heads;
    return product;
  }

  const Product& product_;
  int64_t width_;
  bool packs_;
  float* panels_;
  Multiplier multiplier_;
  const char* source_ = nullptr;
  Right ready_{};
};

class AttentionShare {
 public:
  AttentionShare(const Attention& attention, const Target& target, Scratch& scratch)
      : scores_(attention.scores),
        attention_(attention),
        lanes_(target.lanes()),
        step_(in_odd_lines(scores_.columns())),
        mix_step_(round_up(attention.mix.product.columns(), lanes_)),
        block_(block_of(attention, target)),
        sums_(scratch.take<float>(block_.all_rows() * step_)),
        weights_(scratch.take<float>(block_.all_rows() * step_)),
        mixed_(scratch.take<float>(block_.all_rows() * mix_step_)),
        softmax_scratch_(scratch.take<char>(attention.softmax_scratch_bytes)),
        from_weights_(reading_weights()),
        queries_(scores_, block_.all_rows(), target, scratch),
        weight_rows_(from_weights_, block_.all_rows(), target, scratch),
        keys_(scores_, block_.heads, scratch),
        values_(attention.mix.product, block_.heads, scratch) {}

  /// Blocks are numbered from the last rows of a stack, which cost the most under a causal mask.
  void run(Interval numbers) {
    const int64_t blocks = blocks_in(scores_.rows(), block_.rows);
    for (int64_t number = numbers.first; number < numbers.end; ++number) {
      const int64_t first = (blocks - 1 - number % blocks) * block_.rows;
      run_block(number / blocks * block_.heads, {first, std::min(first + block_.rows, scores_.rows())});
    }
  }

 private:
  [[nodiscard]] Product reading_weights() const {
    return {{.target = {.sizes = {block_.all_rows(), 1}, .strides = {}},
             .left = {weights_, {block_.all_rows(), scores_.columns()}, {step_, 1}},
             .right = {}}};
  }

  void run_block(int64_t batch, Interval rows) {
    const Task& mix = attention_.mix;
    const int64_t count = rows.count();
    // The last rows take every value, so that one which is not finite shows in the result.
    const bool skips = attention_.is_causal && rows.end < scores_.rows();
    const int64_t length = skips ? std::min(rows.end, scores_.columns()) : scores_.columns();
    queries_.assign({batch, batch + block_.heads}, rows);
    keys_.run(queries_, batch, length, scores_.depth(), sums_, step_);
    for (int64_t head = 0; head < block_.heads; ++head) {
      const int64_t start = head * count * step_;
      attention_.softmax(
          {batch + head, rows.first, count, 0, length, sums_ + start, step_, weights_ + start, softmax_scratch_});
    }

    Block block{batch, rows.first, count, 0, mix.product.columns(), mixed_, mix_step_};
    if (block_.heads == 1) block = place_block(mix, block, lanes_);
    weight_rows_.assign({0, 1}, {0, block_.heads * count});
    values_.run(weight_rows_, batch, block.columns, length, block.sums, block.step);
    for (; block.batch < batch + block_.heads; ++block.batch, block.sums += count * block.step) deliver(mix, block);
  }

  const Product& scores_;
  const Attention& attention_;
  int lanes_;
  int64_t step_;
  int64_t mix_step_;
  AttentionBlock block_;
  float* sums_;
  float* weights_;
  float* mixed_;
  char* softmax_scratch_;
  Product from_weights_;
  Rows queries_;
  Rows weight_rows_;
  Factor keys_;
  Factor values_;
};

/// How many batches in a row have one right operand.
int64_t sharing_batches(const Product& product) {
  const int last = product.batch_axes() - 1;
  return last >= 0 && product.right.strides[last] == 0 ? product.target.sizes[last] : 1;
}

}  // namespace

AttentionBlock block_of(const Attention& attention, const Target& target) {
  const Product& scores = attention.scores;
  const int64_t fitting = target.caches.second / 4 / (2 * scores.columns() * kFloat);
  const int64_t most = std::clamp(fitting, kLeastTiles * target.tile.rows, kMostTiles * target.tile.rows);
  const int64_t rows = even_block(scores.rows(), most, target.tile.rows);
  const int64_t group = std::gcd(sharing_batches(scores), sharing_batches(attention.mix.product));
  int64_t heads = std::clamp<int64_t>(kMostTiles * target.tile.rows / scores.rows(), 1, group);
  while (group % heads != 0) --heads;
  return {heads, rows};
}

void attend(const Attention& attention, Workers& workers) {
  const Target& target = attention.scores.tiles->target;
  const AttentionBlock block = block_of(attention, target);
  const int64_t stacks = attention.scores.batches() / block.heads;
  const int64_t blocks = stacks * blocks_in(attention.scores.rows(), block.rows);
  const double work = attention.scores.multiply_adds() + attention.mix.product.multiply_adds();
  const int64_t shares = workers.grant(std::min(blocks, shares_for(work)));
  // Whole stacks, where there are enough, so that no two threads pack the same keys.
  const int64_t most_parts = stacks >= 4 * shares ? stacks : blocks;
  const int64_t parts = std::min(most_parts, shares * parts_per_share(work, shares));
  Dealer dealer;
  Scratch measure;
  const AttentionShare measured(attention, target, measure);
  workers.run(shares, measure.bytes(), [&](int64_t share, char* memory) {
    Scratch scratch(memory);
    AttentionShare own(attention, target, scratch);
    dealer.deal(parts, share, shares, [&](int64_t part) {
      const Interval units = share_of(most_parts, part, parts);
      own.run({units.first * (blocks / most_parts), units.end * (blocks / most_parts)});
    });
  });
}

}  // namespace wick::matrix
