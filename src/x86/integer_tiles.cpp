// Tiles on bytes. The integer sums of one group stay in registers, and are then scaled and added to f32 sums in memory.
// matrix/encoding.h describes the operands.
#include "x86/tile_writer.h"

namespace wick::x86::tile {
namespace {

constexpr int kQuadsPerRound = 8;
constexpr int kStreamLead = 320;

/// Whether each product of a word is widened to 32 bits by an instruction of its own.
bool widens_terms(const Target& target, Coding coding) {
  return !target.has_byte_dots() && !target.has_short_sums(coding);
}

class IntegerWriter : TileWriter {
 public:
  IntegerWriter(r::Assembler& assembler, const Tiles& tiles, int rows, int vectors, int streams)
      : TileWriter(assembler, tiles.coding, tiles.target.lanes(), rows, vectors, streams),
        dots_(tiles.target.extensions.byte_dots),
        has_short_sums_(tiles.target.has_short_sums(tiles.coding)),
        widens_terms_(widens_terms(tiles.target, tiles.coding)) {}

  void write() {
    write_function([&] {
      if (widens_terms_) a_.vmovups(ones(), r::ptr(ones_));
      a_.mov(kRight, ARGUMENT(right));
      a_.mov(kPrefetch, ARGUMENT(prefetch));
      a_.mov(kPrefetchStep, ARGUMENT(prefetch_step));
      if (is_streaming()) load_panel_steps();
      a_.mov(ARGUMENT(adds_to_sums), 0);
      walk_taps();
      if (is_streaming()) {
        a_.mov(ARGUMENT(right), kRight);
        a_.add(ARGUMENT(sums), 4 * lanes_ * columns_);
      } else {
        a_.mov(ARGUMENT(prefetch), kPrefetch);
        a_.mov(ARGUMENT(sums), kStepsLeft);
        a_.add(ARGUMENT(rows), 8 * rows_);
      }
    });
    write_constants();
  }

 private:
  [[nodiscard]] bool has_nibbles() const { return coding_ == Coding::Nibbles; }
  [[nodiscard]] bool is_streaming() const { return sets_ > 1; }  // Each panel has a set of accumulators.
  [[nodiscard]] Vec right(int column) const { return spare(column); }
  [[nodiscard]] Vec left() const { return spare(columns_); }
  [[nodiscard]] Vec terms() const { return spare(columns_ + 1); }
  [[nodiscard]] Vec ones() const { return spare(columns_ + 2); }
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
      for (int i = 0; i < sets_ * columns_; ++i) a_.vbroadcastss(sum(row, i % columns_, i / columns_), in_row(row, 0));
    }
    a_.mov(kStepsLeft, ARGUMENT(depth));
    walk_depth(4 * kQuadsPerRound, [&] {
      for (int quad = 0; quad < kQuadsPerRound; ++quad) {
        for (int panel = 0; panel < sets_; ++panel) add_quad(quad, panel);
      }
      a_.add(kOffset, 4 * kQuadsPerRound);
      a_.add(kRight, right_bytes() * columns_ * kQuadsPerRound / (has_nibbles() ? 2 : 1));
    });

    const Label first = a_.newLabel();
    const Label done = a_.newLabel();
    a_.cmp(ARGUMENT(adds_to_sums), 0);
    a_.je(first);
    scale_and_store(true);
    a_.jmp(done);
    a_.bind(first);
    scale_and_store(false);
    a_.mov(ARGUMENT(adds_to_sums), 1);
    a_.bind(done);
    a_.add(kRight, 2 * lanes_ * columns_);
    a_.add(kOffset, 8);
  }

  void add_quad(int quad, int panel) {
    const int start = (has_nibbles() ? quad / 2 : quad) * columns_ * right_bytes();
    if (has_nibbles()) a_.vmovups(terms(), r::ptr(values_));
    for (int column = 0; column < columns_; ++column) {
      const Vec bytes = right(column);
      a_.vmovups(bytes, in_panel(panel, start + column * right_bytes()));
      if (!has_nibbles()) continue;
      if (quad % 2 == 1) a_.vpsrlw(bytes, bytes, 4);
      a_.vandps(bytes, bytes, r::ptr(low_nibbles_));
      a_.vpshufb(bytes, terms(), bytes);
    }
    if (!has_nibbles() || quad % 2 == 0) fetch_ahead(panel, start, right_bytes() * columns_);
    for (int row = 0; row < rows_; ++row) {
      if (rows_ > 1 || panel == 0) a_.vbroadcastss(left(), in_row(row, 1 + quad));
      for (int column = 0; column < columns_; ++column) add_dots(sum(row, column, panel), right(column));
    }
  }

  void add_dots(const Vec& sums, const Vec& weights) {
    if (dots_ != ByteDots::None) {
      (dots_ == ByteDots::Vex ? a_.vex() : a_.evex()).vpdpbusd(sums, weights, left());
      return;
    }
    a_.vpmaddubsw(terms(), weights, left());  // The operands' ranges keep it from saturating.
    if (widens_terms_) a_.vpmaddwd(terms(), terms(), ones());
    widens_terms_ ? a_.vpaddd(sums, sums, terms()) : a_.vpaddw(sums, sums, terms());
  }

  void fetch_ahead(int panel, int start, int bytes_read) {
    for (int bytes = 0; bytes < bytes_read; bytes += 64) {
      a_.prefetcht1(is_streaming() ? in_panel(panel, start + bytes + kStreamLead) : r::ptr(kPrefetch));
      if (!is_streaming()) a_.add(kPrefetch, kPrefetchStep);
    }
  }

  /// Leaves kStepsLeft at the sums of the tile below.
  void scale_and_store(bool adds) {
    if (has_short_sums_) a_.vmovups(terms(), r::ptr(ones_));
    for (int panel = 0; panel < sets_; ++panel) {
      for (int column = 0; column < columns_; ++column)
        widen(right(column), in_panel(panel, 2 * lanes_ * column), Coding::BF16);
      fetch_ahead(panel, 0, 2 * lanes_ * columns_);
      a_.mov(kStepsLeft, ARGUMENT(sums));
      for (int before = 0; before < panel; ++before) a_.add(kStepsLeft, ARGUMENT(sums_column_step));
      for (int row = 0; row < rows_; ++row) {
        a_.vbroadcastss(left(), in_row(row, 1));
        for (int column = 0; column < columns_; ++column) scale_and_store(sum(row, column, panel), column, adds);
        a_.add(kStepsLeft, ARGUMENT(sums_step));
      }
    }
  }

  void scale_and_store(const Vec& sums, int column, bool adds) {
    const Mem place = r::ptr(kStepsLeft, 4 * lanes_ * column);
    if (has_short_sums_) a_.vpmaddwd(sums, sums, terms());
    a_.vcvtdq2ps(sums, sums);
    a_.vmulps(sums, sums, right(column));
    adds ? a_.vfmadd213ps(sums, left(), place) : a_.vmulps(sums, sums, left());
    a_.vmovups(place, sums);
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
  bool has_short_sums_;
  bool widens_terms_;
  Label low_nibbles_ = a_.newLabel();
  Label ones_ = a_.newLabel();
  Label values_ = a_.newLabel();
};

}  // namespace

int integer_rows(const Target& target, Coding coding) {
  const int others = target.tile.vectors + (widens_terms(target, coding) ? 3 : 2);
  return std::min(target.tile.rows, (2 * target.lanes() - others) / target.tile.vectors);
}

void write_integer_tile(r::Assembler& assembler, const Tiles& tiles, int rows, int vectors, int streams) {
  IntegerWriter(assembler, tiles, rows, vectors, streams).write();
}

}  // namespace wick::x86::tile
