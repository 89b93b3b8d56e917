#pragma once

#include <absl/functional/function_ref.h>
#include <asmjit/x86.h>

#include <cstddef>
#include <ranges>

#include "target/tiles.h"

namespace wick::x86::tile {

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
  TileWriter(r::Assembler& assembler, Coding coding, int lanes, int rows, int columns, int sets = 1)
      : a_(assembler), coding_(coding), lanes_(lanes), rows_(rows), columns_(columns), sets_(sets) {}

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

  /// Of a vector of the right operand, as it is stored.
  [[nodiscard]] int right_bytes() const { return lanes_ * unit_bytes(coding_); }

  /// From memory, or from the low part of a register.
  void widen(const Vec& to, const asmjit::Operand& from, Coding coding) {
    switch (coding) {
      case Coding::BF16:
        a_.emit(r::Inst::kIdVpmovzxwd, to, from);
        a_.vpslld(to, to, 16);
        break;
      case Coding::F16: a_.emit(r::Inst::kIdVcvtph2ps, to, from); break;
      case Coding::I8:
        a_.emit(r::Inst::kIdVpmovsxbd, to, from);
        a_.vcvtdq2ps(to, to);
        break;
      default: a_.emit(r::Inst::kIdVmovups, to, from);
    }
  }

  void multiply_add(const Vec& sums, const Vec& a, const asmjit::Operand& b) {
    a_.emit(coding_ == Coding::Pairs ? r::Inst::kIdVdpbf16ps : r::Inst::kIdVfmadd231ps, sums, a, b);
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
    for (int number = 0; number < accumulators() && !has_groups(coding_); ++number)
      a_.vxorps(r::xmm(number), r::xmm(number), r::xmm(number));
    a_.mov(kTable, ARGUMENT(rows));
    tile();
    a_.dec(ARGUMENT(repeats));
    a_.jnz(top);
    for (const Gp& saved : kSaved | std::views::reverse) a_.pop(saved);
    a_.vzeroupper();
    a_.ret();
  }

  r::Assembler& a_;
  Coding coding_;
  int lanes_;
  int rows_;
  int columns_;  // Of accumulators.
  int sets_;     // Of those, which the steps take in turn.
};

/// The most rows of an integer tile.
int integer_rows(const Target& target, Coding coding);
void write_integer_tile(r::Assembler& assembler, const Tiles& tiles, int rows, int vectors, int streams = 1);
/// The same for a scaled tile.
int scaled_rows(const Target& target);
void write_scaled_tile(r::Assembler& assembler, const Tiles& tiles, int rows);

}  // namespace wick::x86::tile
