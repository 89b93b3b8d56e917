#include <absl/base/no_destructor.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <vector>

#include "x86/assembly.h"
#include "x86/backend.h"
#include "x86/tile_writer.h"

namespace wick::x86 {
namespace tile {
namespace {

/// Each step adds the outer product of a column of the left operand, broadcast, and a row of the right.
class OuterWriter : TileWriter {
 public:
  enum class Kind : uint8_t { Strided, Dense, Wide, Listed, Deep };

  OuterWriter(r::Assembler& assembler, const Tiles& tiles, int rows, int vectors, Kind kind)
      : TileWriter(assembler, tiles.coding, tiles.target.lanes(), rows, vectors,
                   kind != Kind::Deep ? 1 : (rows * vectors < 4 ? 4 : 2)),
        panel_vectors_(tiles.target.tile.vectors),
        prefetches_(tiles.prefetches_per_round()),
        is_dense_(kind == Kind::Dense),
        is_wide_(kind == Kind::Wide),
        is_listed_(kind == Kind::Listed) {}

  void write() {
    if (is_listed_) return write_function([&] { walk_list(); });
    write_function([&] {
      if (panels() > 1) load_panel_steps();
      a_.mov(kPrefetch, ARGUMENT(prefetch));
      a_.mov(kPrefetchStep, ARGUMENT(prefetch_step));
      walk_taps();
      a_.mov(ARGUMENT(prefetch), kPrefetch);
      store();
      is_wide_ ? move_across() : move_down();
    });
  }

 private:
  [[nodiscard]] int panels() const { return columns_ / panel_vectors_; }
  [[nodiscard]] int panel_bytes() const { return right_bytes() * panel_vectors_; }

  void walk_list() {
    const Gp list = kTap;
    const Gp start = kPrefetch;
    load_rows();
    a_.mov(list, ARGUMENT(right_offsets));
    a_.mov(start, ARGUMENT(right));
    a_.mov(kStepsLeft, ARGUMENT(depth));
    for (const int steps : {Tiles::kUnroll, 1}) {
      walk_depth(steps, [&] {
        for (int step = 0; step < steps; ++step) {
          a_.mov(kRight, r::ptr(list, 8 * step));
          a_.add(kRight, start);
          multiply(step);
        }
        a_.add(list, 8 * steps);
        a_.add(kOffset, 4 * steps);
      });
    }
    store();
    for (const Mem& place : {ARGUMENT(right), ARGUMENT(sums)}) a_.add(place, 4 * lanes_ * columns_);
  }

  void walk_taps() {
    const Label top = a_.newLabel();
    a_.xor_(kTap, kTap);
    a_.bind(top);
    load_rows();
    a_.mov(kRight, kTap);
    a_.imul(kRight, ARGUMENT(right_tap_step));
    a_.add(kRight, ARGUMENT(right));
    a_.mov(kStepsLeft, ARGUMENT(depth));
    walk_depth(Tiles::kUnroll, [&] { round(Tiles::kUnroll); });
    walk_depth(1, [&] { round(1); });
    a_.add(kTable, ARGUMENT(rows_tap_step));
    a_.inc(kTap);
    a_.cmp(kTap, ARGUMENT(taps));
    a_.jne(top);
  }

  void round(int steps) {
    const int prefetches = steps > 1 && !is_wide_ ? prefetches_ : 0;
    for (int step = 0; step < steps; ++step) {
      multiply(is_dense_ ? step : 0, step % sets_);
      for (int number = step; number < prefetches; number += steps) {
        a_.prefetcht1(r::ptr(kPrefetch));
        a_.add(kPrefetch, kPrefetchStep);
      }
      if (is_dense_) continue;
      a_.add(kOffset, ARGUMENT(left_step));
      a_.add(kRight, ARGUMENT(right_step));
    }
    if (!is_dense_) return;
    a_.add(kOffset, 4 * steps);
    a_.add(kRight, panel_bytes() * steps);
  }

  /// The operand with the fewer vectors stays in registers, and the other passes through two.
  void multiply(int step, int set = 0) {
    const auto load_left = [&](const Vec& to, int row) {
      a_.vbroadcastss(to, r::dword_ptr(kRows[row], kOffset, 0, 4 * step));
    };
    const auto load_right = [&](const Vec& to, int column) {
      const int width = panel_vectors_;
      widen(to,
            is_listed_ ? r::ptr(kRight, right_bytes() * column)
                       : in_panel(column / width, step * panel_bytes() + column % width * right_bytes()),
            coding_);
    };
    const bool holds_right = columns_ <= rows_;
    const int held = holds_right ? columns_ : rows_;
    const int passing = std::min(2, 2 * lanes_ - accumulators() - held);
    for (int i = 0; i < held; ++i) holds_right ? load_right(spare(i), i) : load_left(spare(i), i);
    for (int j = 0; j < (holds_right ? rows_ : columns_); ++j) {
      const Vec other = spare(held + j % passing);
      holds_right ? load_left(other, j) : load_right(other, j);
      for (int i = 0; i < held; ++i) multiply_add(holds_right ? sum(j, i, set) : sum(i, j, set), spare(i), other);
    }
  }

  void store() {
    for (int half = accumulators() / 2; half >= rows_ * columns_; half /= 2) {
      for (int i = 0; i < half; ++i) a_.vaddps(vector(i), vector(i), vector(half + i));
    }
    if_adding([&](int row, const Gp& address) {
      for (int i = 0; i < columns_; ++i) a_.vaddps(sum(row, i), sum(row, i), r::ptr(address, 4 * lanes_ * i));
    });
    store_vectors();
  }

  void move_down() {
    a_.mov(ARGUMENT(sums), kOffset);
    a_.add(ARGUMENT(rows), 8 * rows_);
  }

  void move_across() {
    a_.add(ARGUMENT(sums), 4 * lanes_ * columns_);
    a_.imul(kRight, ARGUMENT(right_panel_step), panels());
    a_.add(ARGUMENT(right), kRight);
  }

  int panel_vectors_;
  int prefetches_;
  bool is_dense_;
  bool is_wide_;
  bool is_listed_;
};

/// The lanes run along the depth, and are added up at the end. It serves few rows, where memory is the limit, so it
/// uses eight lanes on any CPU.
class DotWriter : TileWriter {
 public:
  DotWriter(r::Assembler& assembler, Coding coding, int rows, int columns)
      : TileWriter(assembler, coding, 8, rows, columns) {}

  void write() {
    const Label masks = a_.newLabel();
    write_function([&] {
      load_panel_steps();
      load_rows();
      a_.mov(kRight, ARGUMENT(right));
      a_.mov(kStepsLeft, ARGUMENT(depth));
      if (rows_ == 1) walk_with_two_sets();
      walk_depth(lanes_, [&] { round(); });
      unit_bytes(coding_) == 4 ? finish_depth(masks) : walk_depth(1, [&] { add_single_step(); });
      store();
      a_.mov(kRight, ARGUMENT(right_step));
      a_.add(ARGUMENT(right), kRight);
      a_.mov(kRight, ARGUMENT(sums_repeat_step));
      a_.add(ARGUMENT(sums), kRight);
    });
    a_.bind(masks);
    a_.embedInt32(-1, lanes_);
    a_.embedInt32(0, lanes_);
  }

 private:
  /// One row leaves registers free. A second set of accumulators halves both the wait for each and its rounding error.
  void walk_with_two_sets() {
    const auto second = [&](int column) { return spare(Tiles::kDotColumns + column); };
    for (int i = 0; i < columns_; ++i) a_.vxorps(second(i).xmm(), second(i).xmm(), second(i).xmm());
    walk_depth(2 * lanes_, [&] {
      for (const int set : {0, 1}) {
        a_.vmovups(spare(set), r::ptr(kRows[0], kOffset, 0, 4 * lanes_ * set));
        for (int i = 0; i < columns_; ++i) {
          widen(spare(2), in_panel(i, right_bytes() * set), coding_);
          multiply_add(set == 0 ? sum(0, i) : second(i), spare(set), spare(2));
        }
      }
      a_.add(kOffset, 8 * lanes_);
      a_.add(kRight, 2 * right_bytes());
    });
    for (int i = 0; i < columns_; ++i) a_.vaddps(sum(0, i), sum(0, i), second(i));
  }

  void round() {
    for (int row = 0; row < rows_; ++row) a_.vmovups(spare(row), r::ptr(kRows[row], kOffset));
    for (int column = 0; column < columns_; ++column) {
      widen(spare(rows_), in_panel(column, 0), coding_);
      for (int row = 0; row < rows_; ++row) multiply_add(sum(row, column), spare(row), spare(rows_));
    }
    a_.add(kOffset, 4 * lanes_);
    a_.add(kRight, right_bytes());
  }

  /// AVX2 has no masked load of narrow elements.
  void add_single_step() {
    const Vec right = spare(rows_);
    for (int row = 0; row < rows_; ++row) a_.vmovss(spare(row).xmm(), r::ptr(kRows[row], kOffset));
    for (int column = 0; column < columns_; ++column) {
      a_.movzx(kPrefetch.r32(), in_panel(column, 0).cloneResized(unit_bytes(coding_)));
      a_.vmovd(right.xmm(), kPrefetch.r32());
      widen(right, right.xmm(), coding_);
      for (int row = 0; row < rows_; ++row) multiply_add(sum(row, column), spare(row), right);
    }
    a_.add(kOffset, 4);
    a_.add(kRight, unit_bytes(coding_));
  }

  void finish_depth(const Label& masks) {
    const Label done = a_.newLabel();
    a_.neg(kStepsLeft);
    a_.jz(done);
    a_.lea(kPrefetch, r::ptr(masks, 4 * lanes_));
    a_.vmovups(spare(0), r::ptr(kPrefetch, kStepsLeft, 2));
    for (int row = 0; row < rows_; ++row) {
      a_.vmaskmovps(spare(1), spare(0), r::ptr(kRows[row], kOffset));
      for (int column = 0; column < columns_; ++column) {
        a_.vmaskmovps(spare(2), spare(0), in_panel(column, 0));
        multiply_add(sum(row, column), spare(1), spare(2));
      }
    }
    a_.bind(done);
  }

  void store() {
    for (int row = 0; row < rows_; ++row) {
      const Vec all = sum(row, 0);
      const bool is_single = columns_ == 1;
      a_.vhaddps(all, all, is_single ? all : sum(row, 1));
      if (!is_single) a_.vhaddps(sum(row, 2), sum(row, 2), sum(row, 3));
      a_.vhaddps(all, all, is_single ? all : sum(row, 2));
      a_.vextractf128(spare(0).xmm(), all, 1);
      a_.vaddps(all.xmm(), all.xmm(), spare(0).xmm());
    }
    // A row has as many accumulators as sums, and each sum goes to the first lane of its own.
    for (int row = 0; row < rows_; ++row) {
      for (int column = 1; column < columns_; ++column) a_.vpermilps(sum(row, column).xmm(), sum(row, 0).xmm(), column);
    }
    a_.mov(kPanelStep, ARGUMENT(sums_column_step));
    a_.lea(kThreePanelSteps, r::ptr(kPanelStep, kPanelStep, 1));
    if_adding([&](int row, const Gp& address) {
      for (int i = 0; i < columns_; ++i) a_.vaddss(sum(row, i).xmm(), sum(row, i).xmm(), in_panel(i, 0, address));
    });
    for_each_row_of_sums([&](int row, const Gp& address) {
      for (int i = 0; i < columns_; ++i) a_.vmovss(in_panel(i, 0, address), sum(row, i).xmm());
    });
  }
};

/// Each multiplication needs a load of its own, so wider vectors would gain little.
class DepthwiseWriter : TileWriter {
 public:
  DepthwiseWriter(r::Assembler& assembler, int lanes, int rows, int vectors)
      : TileWriter(assembler, Coding::F32, lanes, rows, vectors) {}

  void write() {
    write_function([&] {
      a_.mov(kRight, ARGUMENT(right));
      a_.mov(kStepsLeft, ARGUMENT(taps));
      walk_depth(1, [&] { add_tap(); });
      store_vectors();
      for (const Mem& place : {ARGUMENT(left_offset), ARGUMENT(right), ARGUMENT(sums)})
        a_.add(place, 4 * lanes_ * columns_);
    });
  }

 private:
  void add_tap() {
    load_rows();
    for (int i = 0; i < columns_; ++i) a_.vmovups(spare(i), r::ptr(kRight, 4 * lanes_ * i));
    for (int row = 0; row < rows_; ++row) {
      for (int i = 0; i < columns_; ++i)
        a_.vfmadd231ps(sum(row, i), spare(i), r::ptr(kRows[row], kOffset, 0, 4 * lanes_ * i));
    }
    a_.add(kTable, ARGUMENT(rows_tap_step));
    a_.add(kRight, ARGUMENT(right_tap_step));
  }
};

class Generator {
 public:
  Generator(const Target& target, Coding coding) : tiles_{target, coding}, shape_(target.tile) {}

  Tiles run() && {
    has_groups(tiles_.coding) ? add_integer_tiles() : add_real_tiles();
    if (tiles_.coding == Coding::F32) add_convolution_tiles();
    if (tiles_.coding < Coding::I8) add_scaled_tiles();
    tiles_.code = std::make_unique<Code>(assembly_.bytes());
    for (const auto& [tile, offset] : entries_) *tile = reinterpret_cast<Tile>(tiles_.code->start() + offset);
    return std::move(tiles_);
  }

 private:
  using Kind = OuterWriter::Kind;

  r::Assembler& begin(Tile& tile) {
    assembler_.align(asmjit::AlignMode::kCode, 64);
    entries_.emplace_back(&tile, assembler_.offset());
    return assembler_;
  }

  void add_outer(Tile& tile, int rows, int vectors, Kind kind) {
    OuterWriter(begin(tile), tiles_, rows, vectors, kind).write();
  }

  void add_real_tiles() {
    for (int rows = 1; rows <= shape_.rows; ++rows) {
      for (int vectors = 1; vectors <= shape_.vectors; ++vectors) {
        add_outer(tiles_.outer.at(rows - 1).at(vectors - 1)[0], rows, vectors, Kind::Strided);
        add_outer(tiles_.outer.at(rows - 1).at(vectors - 1)[1], rows, vectors, Kind::Dense);
        if (rows * vectors <= Tiles::kMostDeepSums)
          add_outer(tiles_.deep[rows - 1][vectors - 1], rows, vectors, Kind::Deep);
      }
      add_outer(tiles_.wide[rows - 1], rows, tiles_.panels_for(rows) * shape_.vectors, Kind::Wide);
    }
    for (int rows = 1; rows <= Tiles::kDotRows; ++rows) {
      DotWriter(begin(tiles_.dot[rows - 1][0]), tiles_.coding, rows, 1).write();
      DotWriter(begin(tiles_.dot[rows - 1][1]), tiles_.coding, rows, Tiles::kDotColumns).write();
    }
  }

  void add_convolution_tiles() {
    for (int rows = 1; rows <= shape_.rows; ++rows) {
      add_outer(tiles_.listed[rows - 1][0], rows, shape_.vectors, Kind::Listed);
      add_outer(tiles_.listed[rows - 1][1], rows, tiles_.panels_for(rows) * shape_.vectors, Kind::Listed);
      for (const int vectors : {1, 2})
        DepthwiseWriter(begin(tiles_.depthwise[rows - 1][vectors - 1]), shape_.depthwise_lanes, rows, vectors).write();
    }
  }

  void add_integer_tiles() {
    tiles_.integer_rows = integer_rows(tiles_.target, tiles_.coding);
    for (int rows = 1; rows <= tiles_.integer_rows; ++rows) {
      for (int vectors = 1; vectors <= shape_.vectors; ++vectors)
        write_integer_tile(begin(tiles_.integer.at(rows - 1).at(vectors - 1)), tiles_, rows, vectors);
      if (const int streams = tiles_.streams_for(rows); streams > 1)
        write_integer_tile(begin(tiles_.streaming.at(rows - 1)), tiles_, rows, shape_.vectors, streams);
    }
  }

  void add_scaled_tiles() {
    tiles_.scaled_rows = scaled_rows(tiles_.target);
    for (int rows = 0; rows <= tiles_.scaled_rows; ++rows)
      write_scaled_tile(begin(tiles_.scaled.at(rows)), tiles_, rows);
  }

  Tiles tiles_;
  TileShape shape_;
  Assembly assembly_;
  r::Assembler assembler_{&assembly_.code()};
  std::vector<std::pair<Tile*, size_t>> entries_;
};

}  // namespace
}  // namespace tile

const Tiles& tiles_for(const Target& target, Coding coding) {
  static absl::NoDestructor<absl::Mutex> mutex;
  static absl::NoDestructor<std::map<std::pair<Target, Coding>, Tiles>> known;
  const Tiles* widened = unit_bytes(coding) < 4 ? &tiles_for(target, Coding::F32) : nullptr;
  const absl::MutexLock lock(&*mutex);
  if (const auto found = known->find({target, coding}); found != known->end()) return found->second;
  Tiles tiles = tile::Generator(target, coding).run();
  tiles.widened = widened;
  return known->emplace(std::pair(target, coding), std::move(tiles)).first->second;
}

}  // namespace wick::x86
