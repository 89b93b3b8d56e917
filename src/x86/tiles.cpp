#include <absl/base/no_destructor.h>
#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>
#include <asmjit/x86.h>

#include <cstddef>
#include <map>
#include <ranges>
#include <vector>

#include "x86/assembly.h"
#include "x86/backend.h"

namespace wick::x86 {
namespace {

namespace r = asmjit::x86;
using asmjit::Label;
using r::Gp;
using r::Mem;
using r::Vec;

// A macro, since offsetof takes a name.
#define ARGUMENT(name) r::qword_ptr(r::rdi, offsetof(TileArguments, name))

// A tile fills the register file, so its registers are assigned by hand.
constexpr std::array<Gp, Tiles::kMostRows> kRows{r::r8, r::r9, r::r10, r::r11, r::r12, r::r13};
constexpr std::array<Gp, 5> kSaved{r::rbx, r::r12, r::r13, r::r14, r::r15};
constexpr Gp kOffset = r::rax;
constexpr Gp kRight = r::rsi;
constexpr Gp kStepsLeft = r::rcx;
constexpr Gp kPrefetch = r::rdx;
constexpr Gp kPrefetchStep = r::rbx;
constexpr Gp kTable = r::r14;
constexpr Gp kTap = r::r15;
// Tiles that span several panels have few rows.
constexpr Gp kPanelStep = r::r12;
constexpr Gp kThreePanelSteps = r::r13;

/// What all tiles share: a block of accumulators, and the frame around it.
class TileWriter {
 protected:
  TileWriter(r::Assembler& assembler, int lanes, int rows, int columns, int sets = 1)
      : a_(assembler), lanes_(lanes), rows_(rows), columns_(columns), sets_(sets) {}

  [[nodiscard]] Vec vector(int number) const { return lanes_ == 16 ? Vec(r::zmm(number)) : Vec(r::ymm(number)); }
  [[nodiscard]] Vec sum(int row, int column, int set = 0) const {
    return vector((set * rows_ + row) * columns_ + column);
  }
  [[nodiscard]] int accumulators() const { return sets_ * rows_ * columns_; }
  [[nodiscard]] Vec spare(int number) const { return vector(accumulators() + number); }

  static Mem in_panel(int panel, int offset, const Gp& first = kRight) {
    if (panel == 0) return r::ptr(first, offset);
    return panel == 3 ? r::ptr(first, kThreePanelSteps, 0, offset) : r::ptr(first, kPanelStep, panel - 1, offset);
  }

  void load_panel_steps() {
    a_.mov(kPanelStep, ARGUMENT(right_panel_step));
    a_.lea(kThreePanelSteps, r::ptr(kPanelStep, kPanelStep, 1));
  }

  void load_rows() {
    for (int row = 0; row < rows_; ++row) a_.mov(kRows[row], r::ptr(kTable, 8 * row));
    a_.mov(kOffset, ARGUMENT(left_offset));
  }

  /// Runs `round` while `steps` more of the depth remain.
  void walk_depth(int steps, absl::FunctionRef<void()> round) {
    const Label top = a_.newLabel();
    const Label done = a_.newLabel();
    a_.sub(kStepsLeft, steps);
    a_.js(done);
    if (steps > 1) a_.align(asmjit::AlignMode::kCode, 32);
    a_.bind(top);
    round();
    a_.sub(kStepsLeft, steps);
    a_.jns(top);
    a_.bind(done);
    a_.add(kStepsLeft, steps);
  }

  void for_each_row_of_sums(absl::FunctionRef<void(int row, const Gp& address)> visit) {
    a_.mov(kOffset, ARGUMENT(sums));
    for (int row = 0; row < rows_; ++row) {
      visit(row, kOffset);
      a_.add(kOffset, ARGUMENT(sums_step));
    }
  }

  // Earlier sums are added last, so that the rounding error grows with the blocks of the depth and not with its steps.
  void if_adding(absl::FunctionRef<void(int row, const Gp& address)> add) {
    const Label done = a_.newLabel();
    a_.cmp(ARGUMENT(adds_to_sums), 0);
    a_.je(done);
    for_each_row_of_sums(add);
    a_.bind(done);
  }

  void store_vectors() {
    for_each_row_of_sums([&](int row, const Gp& address) {
      for (int i = 0; i < columns_; ++i) a_.vmovups(r::ptr(address, 4 * lanes_ * i), sum(row, i));
    });
  }

  void write_function(absl::FunctionRef<void()> tile) {
    for (const Gp& saved : kSaved) a_.push(saved);
    const Label top = a_.newLabel();
    a_.bind(top);
    for (int number = 0; number < accumulators(); ++number) a_.vxorps(r::xmm(number), r::xmm(number), r::xmm(number));
    a_.mov(kTable, ARGUMENT(rows));
    tile();
    a_.dec(ARGUMENT(repeats));
    a_.jnz(top);
    for (const Gp& saved : kSaved | std::views::reverse) a_.pop(saved);
    a_.vzeroupper();
    a_.ret();
  }

  r::Assembler& a_;
  int lanes_;
  int rows_;
  int columns_;  // Of accumulators.
  int sets_;     // Of those, which the steps take in turn.
};

/// Each step adds the outer product of a column of the left operand, broadcast, and a row of the right.
class OuterWriter : TileWriter {
 public:
  enum class Kind : uint8_t { Strided, Dense, Wide, Listed, Deep };

  OuterWriter(r::Assembler& assembler, const Tiles& tiles, int rows, int vectors, Kind kind)
      : TileWriter(assembler, tiles.target.lanes(), rows, vectors,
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
  [[nodiscard]] int panel_bytes() const { return 4 * lanes_ * panel_vectors_; }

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
      a_.vmovups(to, is_listed_ ? r::ptr(kRight, 4 * lanes_ * column)
                                : in_panel(column / width, step * panel_bytes() + column % width * 4 * lanes_));
    };
    const bool holds_right = columns_ <= rows_;
    const int held = holds_right ? columns_ : rows_;
    const int passing = std::min(2, 2 * lanes_ - accumulators() - held);
    for (int i = 0; i < held; ++i) holds_right ? load_right(spare(i), i) : load_left(spare(i), i);
    for (int j = 0; j < (holds_right ? rows_ : columns_); ++j) {
      const Vec other = spare(held + j % passing);
      holds_right ? load_left(other, j) : load_right(other, j);
      for (int i = 0; i < held; ++i) a_.vfmadd231ps(holds_right ? sum(j, i, set) : sum(i, j, set), spare(i), other);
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
  DotWriter(r::Assembler& assembler, int rows, int columns) : TileWriter(assembler, 8, rows, columns) {}

  void write() {
    const Label masks = a_.newLabel();
    write_function([&] {
      load_panel_steps();
      load_rows();
      a_.mov(kRight, ARGUMENT(right));
      a_.mov(kStepsLeft, ARGUMENT(depth));
      if (rows_ == 1) walk_with_two_sets();
      walk_depth(lanes_, [&] { round(); });
      finish_depth(masks);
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
        for (int i = 0; i < columns_; ++i)
          a_.vfmadd231ps(set == 0 ? sum(0, i) : second(i), spare(set), in_panel(i, 4 * lanes_ * set));
      }
      a_.add(kOffset, 8 * lanes_);
      a_.add(kRight, 8 * lanes_);
    });
    for (int i = 0; i < columns_; ++i) a_.vaddps(sum(0, i), sum(0, i), second(i));
  }

  void round() {
    for (int row = 0; row < rows_; ++row) a_.vmovups(spare(row), r::ptr(kRows[row], kOffset));
    for (int column = 0; column < columns_; ++column) {
      a_.vmovups(spare(rows_), in_panel(column, 0));
      for (int row = 0; row < rows_; ++row) a_.vfmadd231ps(sum(row, column), spare(row), spare(rows_));
    }
    a_.add(kOffset, 4 * lanes_);
    a_.add(kRight, 4 * lanes_);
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
        a_.vfmadd231ps(sum(row, column), spare(1), spare(2));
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
      : TileWriter(assembler, lanes, rows, vectors) {}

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

#undef ARGUMENT

Tiles generate_tiles(const Target& target) {
  using Kind = OuterWriter::Kind;
  const TileShape& shape = target.tile;
  Tiles tiles{target};
  Assembly assembly;
  r::Assembler assembler(&assembly.code());
  std::vector<std::pair<Tile*, size_t>> entries;
  const auto add = [&](Tile& tile, auto writer) {
    assembler.align(asmjit::AlignMode::kCode, 64);
    entries.emplace_back(&tile, assembler.offset());
    writer.write();
  };
  for (int rows = 1; rows <= shape.rows; ++rows) {
    for (int vectors = 1; vectors <= shape.vectors; ++vectors) {
      add(tiles.outer.at(rows - 1).at(vectors - 1)[0], OuterWriter(assembler, tiles, rows, vectors, Kind::Strided));
      add(tiles.outer.at(rows - 1).at(vectors - 1)[1], OuterWriter(assembler, tiles, rows, vectors, Kind::Dense));
      if (rows * vectors <= Tiles::kMostDeepSums)
        add(tiles.deep[rows - 1][vectors - 1], OuterWriter(assembler, tiles, rows, vectors, Kind::Deep));
    }
    add(tiles.wide[rows - 1], OuterWriter(assembler, tiles, rows, tiles.panels_for(rows) * shape.vectors, Kind::Wide));
    for (const int which : {0, 1}) {
      const int vectors = (which == 0 ? 1 : tiles.panels_for(rows)) * shape.vectors;
      add(tiles.listed[rows - 1][which], OuterWriter(assembler, tiles, rows, vectors, Kind::Listed));
    }
    for (const int vectors : {1, 2})
      add(tiles.depthwise[rows - 1][vectors - 1], DepthwiseWriter(assembler, shape.depthwise_lanes, rows, vectors));
  }
  for (int rows = 1; rows <= Tiles::kDotRows; ++rows) {
    add(tiles.dot[rows - 1][0], DotWriter(assembler, rows, 1));
    add(tiles.dot[rows - 1][1], DotWriter(assembler, rows, Tiles::kDotColumns));
  }
  tiles.code = std::make_unique<Code>(assembly.bytes());
  for (const auto& [tile, offset] : entries) *tile = reinterpret_cast<Tile>(tiles.code->start() + offset);
  return tiles;
}

}  // namespace

const Tiles& tiles_for(const Target& target) {
  static absl::NoDestructor<absl::Mutex> mutex;
  static absl::NoDestructor<std::map<Target, Tiles>> known;
  const absl::MutexLock lock(&*mutex);
  const auto found = known->find(target);
  return (found != known->end() ? found : known->emplace(target, generate_tiles(target)).first)->second;
}

}  // namespace wick::x86
