// Tiles on bytes. The integer sums of one group stay in registers, and are then scaled and added to f32 sums in memory.
// matrix/encoding.h describes the operands.
#include "x86/tile_writer.h"

namespace wick::x86::tile {
namespace {

constexpr int kQuadsPerRound = 4;

class IntegerWriter : TileWriter {
 public:
  IntegerWriter(r::Assembler& assembler, const Tiles& tiles, int rows, int vectors)
      : TileWriter(assembler, tiles.coding, tiles.target.lanes(), rows, vectors),
        dots_(tiles.target.extensions.byte_dots) {}

  void write() {
    write_function([&] {
      if (has_nibbles()) a_.vmovups(values(), r::ptr(values_));
      if (dots_ == ByteDots::None) a_.vmovups(ones(), r::ptr(ones_));
      a_.mov(kRight, ARGUMENT(right));
      a_.mov(kPrefetch, ARGUMENT(prefetch));
      a_.mov(kPrefetchStep, ARGUMENT(prefetch_step));
      a_.mov(ARGUMENT(adds_to_sums), 0);
      walk_taps();
      a_.mov(ARGUMENT(prefetch), kPrefetch);
      a_.mov(ARGUMENT(sums), kStepsLeft);
      a_.add(ARGUMENT(rows), 8 * rows_);
    });
    write_constants();
  }

 private:
  [[nodiscard]] bool has_nibbles() const { return coding_ == Coding::Nibbles; }
  [[nodiscard]] Vec right(int column) const { return spare(column); }
  [[nodiscard]] Vec left() const { return spare(columns_); }
  [[nodiscard]] Vec values() const { return spare(columns_ + 1); }
  [[nodiscard]] Vec ones() const { return spare(columns_ + 2); }
  [[nodiscard]] Vec terms() const { return spare(columns_ + 3); }
  static Mem in_row(int row, int word) { return r::dword_ptr(kRows[row], kOffset, 0, 4 * word); }

  void walk_taps() {
    const Label tap = a_.newLabel();
    const Label group = a_.newLabel();
    a_.mov(kTap, ARGUMENT(taps));
    a_.bind(tap);
    load_rows();
    a_.bind(group);
    add_group();
    a_.cmp(kOffset, ARGUMENT(left_bytes));
    a_.jne(group);
    a_.add(kTable, ARGUMENT(rows_tap_step));
    a_.dec(kTap);
    a_.jnz(tap);
  }

  void add_group() {
    for (int row = 0; row < rows_; ++row) {
      a_.vbroadcastss(sum(row, 0), in_row(row, 0));
      for (int column = 1; column < columns_; ++column) a_.vmovaps(sum(row, column), sum(row, 0));
    }
    a_.mov(kStepsLeft, ARGUMENT(depth));
    walk_depth(4 * kQuadsPerRound, [&] {
      for (int quad = 0; quad < kQuadsPerRound; ++quad) add_quad(quad);
      a_.add(kOffset, 4 * kQuadsPerRound);
      a_.add(kRight, right_bytes() * columns_ * kQuadsPerRound / (has_nibbles() ? 2 : 1));
    });

    for (int column = 0; column < columns_; ++column)
      widen(right(column), r::ptr(kRight, 2 * lanes_ * column), Coding::BF16);
    a_.add(kRight, 2 * lanes_ * columns_);
    fetch_ahead(2 * lanes_ * columns_);
    const Label first = a_.newLabel();
    const Label done = a_.newLabel();
    a_.mov(kStepsLeft, ARGUMENT(sums));
    a_.cmp(ARGUMENT(adds_to_sums), 0);
    a_.je(first);
    scale_and_store(true);
    a_.jmp(done);
    a_.bind(first);
    scale_and_store(false);
    a_.mov(ARGUMENT(adds_to_sums), 1);
    a_.bind(done);
    a_.add(kOffset, 8);
  }

  void add_quad(int quad) {
    const int line = has_nibbles() ? quad / 2 : quad;
    for (int column = 0; column < columns_; ++column) {
      const Vec bytes = right(column);
      a_.vmovups(bytes, r::ptr(kRight, (line * columns_ + column) * right_bytes()));
      if (!has_nibbles()) continue;
      if (quad % 2 == 1) a_.vpsrlw(bytes, bytes, 4);
      a_.vandps(bytes, bytes, r::ptr(low_nibbles_));
      a_.vpshufb(bytes, values(), bytes);
    }
    if (!has_nibbles() || quad % 2 == 0) fetch_ahead(right_bytes() * columns_);
    for (int row = 0; row < rows_; ++row) {
      a_.vbroadcastss(left(), in_row(row, 1 + quad));
      for (int column = 0; column < columns_; ++column) add_dots(sum(row, column), right(column));
    }
  }

  void add_dots(const Vec& sums, const Vec& weights) {
    if (dots_ != ByteDots::None) {
      (dots_ == ByteDots::Vex ? a_.vex() : a_.evex()).vpdpbusd(sums, weights, left());
      return;
    }
    a_.vpmaddubsw(terms(), weights, left());  // Target::greatest_byte() keeps it from saturating.
    a_.vpmaddwd(terms(), terms(), ones());
    a_.vpaddd(sums, sums, terms());
  }

  void fetch_ahead(int bytes_read) {
    for (int bytes = 0; bytes < bytes_read; bytes += 64) {
      a_.prefetcht1(r::ptr(kPrefetch));
      a_.add(kPrefetch, kPrefetchStep);
    }
  }

  /// Leaves kStepsLeft at the sums of the next tile.
  void scale_and_store(bool adds) {
    for (int row = 0; row < rows_; ++row) {
      a_.vbroadcastss(left(), in_row(row, 1));
      for (int column = 0; column < columns_; ++column) {
        const Vec sums = sum(row, column);
        const Mem place = r::ptr(kStepsLeft, 4 * lanes_ * column);
        a_.vcvtdq2ps(sums, sums);
        a_.vmulps(sums, sums, right(column));
        adds ? a_.vfmadd213ps(sums, left(), place) : a_.vmulps(sums, sums, left());
        a_.vmovups(place, sums);
      }
      a_.add(kStepsLeft, ARGUMENT(sums_step));
    }
  }

  void write_constants() {
    a_.align(asmjit::AlignMode::kData, 64);
    a_.bind(low_nibbles_);
    a_.embedUInt8(0x0F, right_bytes());
    a_.bind(ones_);
    a_.embedInt16(1, right_bytes() / 2);
    a_.bind(values_);
    for (int index = 0; index < right_bytes(); ++index)
      a_.embedUInt8(kByteBias + ((index & 8) == 0 ? 1 : -1) * kNibbleValues.at(index % 8));
  }

  ByteDots dots_;
  Label low_nibbles_ = a_.newLabel();
  Label ones_ = a_.newLabel();
  Label values_ = a_.newLabel();
};

}  // namespace

int integer_rows(const Target& target) {
  const int others = target.tile.vectors + (target.extensions.byte_dots == ByteDots::None ? 4 : 2);
  return std::min(target.tile.rows, (2 * target.lanes() - others) / target.tile.vectors);
}

void write_integer_tile(r::Assembler& assembler, const Tiles& tiles, int rows, int vectors) {
  IntegerWriter(assembler, tiles, rows, vectors).write();
}

}  // namespace wick::x86::tile
