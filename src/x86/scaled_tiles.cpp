// Tiles on nibbles that have a scale and a zero for each group. matrix/scaled_nibbles.cpp describes the operands.
#include "x86/tile_writer.h"

namespace wick::x86::tile {
namespace {

constexpr int kScaledSpares = 2 * Tiles::kScaledVectors + 3;  // Scales, zeros, a constant and two weights.
constexpr int kMiddleNibble = 8;

class ScaledWriter : TileWriter {
 public:
  ScaledWriter(r::Assembler& assembler, const Tiles& tiles, int rows)
      : TileWriter(assembler, tiles.coding, tiles.target.lanes(), rows, Tiles::kScaledVectors) {}

  void write() {
    write_function([&] {
      const Label group = a_.newLabel();
      load_rows();
      a_.mov(kRight, ARGUMENT(right));
      a_.mov(kScales, ARGUMENT(scales));
      a_.mov(kWeights, ARGUMENT(sums));
      a_.mov(kTap, ARGUMENT(taps));
      a_.bind(group);
      load_scales();
      a_.mov(kStepsLeft, ARGUMENT(depth));
      walk_depth(Tiles::kUnroll, [&] { add_round(); });
      a_.dec(kTap);
      a_.jnz(group);
      store_vectors();
    });
    write_constants();
  }

 private:
  static constexpr Gp kScales = r::rdx;
  static constexpr Gp kWeights = r::rbx;
  static constexpr int kAhead = 2048;

  [[nodiscard]] bool has_lookup() const { return lanes_ == 16; }
  [[nodiscard]] Vec scale(int column) const { return spare(column); }
  [[nodiscard]] Vec zero(int column) const { return spare(columns_ + column); }
  [[nodiscard]] Vec constant() const { return spare(2 * columns_); }
  [[nodiscard]] Vec weight(int half) const { return spare(2 * columns_ + 1 + half); }
  [[nodiscard]] Vec left(int row) const { return spare(kScaledSpares + row); }

  void load_scales() {
    if (has_lookup()) a_.vmovups(constant(), r::ptr(even_then_odd_));
    for (int column = 0; column < columns_; ++column) {
      for (const int half : {0, 1}) widen(weight(half), r::ptr(kScales, (2 * column + half) * right_bytes()), coding_);
      for (const auto& [to, picks] : {std::pair(scale(column), 0x88), std::pair(zero(column), 0xDD)}) {
        a_.vshufps(to, weight(0), weight(1), picks);
        has_lookup() ? a_.vpermpd(to, constant(), to) : a_.vpermpd(to, to, 0xD8);
      }
    }
    // The next block of columns will find its own in the cache.
    for (int bytes = 0; bytes < 2 * columns_ * right_bytes(); bytes += 64)
      a_.prefetcht1(r::ptr(kScales, 2 * columns_ * right_bytes() + bytes));
    a_.add(kScales, ARGUMENT(scales_step));
    a_.vmovups(constant(), r::ptr(has_lookup() ? values_ : low_nibbles_));
  }

  void add_round() {
    const int step_bytes = 2 * lanes_;
    for (int step = 0; step < Tiles::kUnroll; ++step) {
      if (step * step_bytes % 64 == 0) a_.prefetcht1(r::ptr(kRight, step * step_bytes + kAhead));
      for (int row = 0; row < rows_; ++row) a_.vbroadcastss(left(row), r::dword_ptr(kRows[row], kOffset, 0, 4 * step));
      for (const int pair : {0, 1}) {
        load_nibbles(r::ptr(kRight, step * step_bytes + pair * lanes_));
        for (const int half : {0, 1}) use_weights(weight(half), step, pair + 2 * half);
      }
    }
    a_.add(kRight, Tiles::kUnroll * step_bytes);
    rows_ > 0 ? a_.add(kOffset, 4 * Tiles::kUnroll) : a_.add(kWeights, Tiles::kUnroll * columns_ * lanes_ * 4);
  }

  void load_nibbles(const Mem& bytes) {
    a_.vpmovzxbd(weight(0), bytes);
    a_.vpsrld(weight(1), weight(0), 4);
    if (!has_lookup()) a_.vandps(weight(0), weight(0), constant());
    for (const Vec& nibbles : {weight(0), weight(1)}) {
      if (has_lookup()) {
        a_.vpermps(nibbles, nibbles, constant());
      } else {
        a_.vpaddd(nibbles, nibbles, r::ptr(least_));
        a_.vcvtdq2ps(nibbles, nibbles);
      }
    }
  }

  void use_weights(const Vec& weights, int step, int column) {
    a_.vfmadd213ps(weights, scale(column), zero(column));
    if (rows_ == 0) a_.vmovups(r::ptr(kWeights, (step * columns_ + column) * lanes_ * 4), weights);
    for (int row = 0; row < rows_; ++row) a_.vfmadd231ps(sum(row, column), weights, left(row));
  }

  void write_constants() {
    a_.align(asmjit::AlignMode::kData, 64);
    a_.bind(low_nibbles_);
    a_.embedInt32(0x0F, 8);
    a_.bind(least_);
    a_.embedInt32(-kMiddleNibble, 8);
    a_.bind(values_);
    for (int nibble = 0; nibble < 16; ++nibble) a_.embedFloat(static_cast<float>(nibble - kMiddleNibble));
    a_.bind(even_then_odd_);
    for (const int place : {0, 2, 4, 6, 1, 3, 5, 7}) a_.embedInt64(place);
  }

  Label low_nibbles_ = a_.newLabel();
  Label least_ = a_.newLabel();
  Label values_ = a_.newLabel();
  Label even_then_odd_ = a_.newLabel();
};

}  // namespace

int scaled_rows(const Target& target) { return (2 * target.lanes() - kScaledSpares) / (Tiles::kScaledVectors + 1); }

void write_scaled_tile(r::Assembler& assembler, const Tiles& tiles, int rows) {
  ScaledWriter(assembler, tiles, rows).write();
}

}  // namespace wick::x86::tile
