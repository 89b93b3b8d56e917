// The body of a vector loop is emitted for several strips at once, instruction by instruction, so that the strips'
// dependency chains overlap. Whole strips come first, and then one that is masked.
#include "x86/kernel_emitter.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <limits>

#include "ir/fold.h"
#include "x86/access_emitter.h"
#include "x86/liveness.h"

namespace wick::x86 {
namespace {

using ir::Instruction;
using ir::InstructionId;
using ir::Op;

constexpr int kMostStrips = 4;
constexpr size_t kFewestStripsToShare = 3;
constexpr int kMostUnrolledInstructions = 320;
constexpr int kSpareRegisters = 2;
constexpr int kShareAlignment = 64;  // Threads start on separate cache lines.

int64_t identity_of(Op reduction, Dtype dtype) {
  if (reduction == Op::Sum) return 0;
  const bool is_least = reduction == Op::Least;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_float(dtype)) return ir::constant_bits(dtype, is_least ? kInfinity : -kInfinity);
  if (dtype == Dtype::I32) return is_least ? INT32_MAX : INT32_MIN;
  return is_least ? INT64_MAX : INT64_MIN;
}

class KernelEmitter {
 public:
  KernelEmitter(Compiler& cc, const ir::Kernel& kernel, Isa isa, const Gp& arguments)
      : cc_(cc),
        kernel_(kernel),
        liveness_(kernel),
        indices_(cc, kernel, arguments),
        vectors_(cc, isa),
        accesses_(cc, indices_, vectors_),
        values_(kernel.instructions.size()) {}

  void emit() {
    emit_range(0, static_cast<InstructionId>(kernel_.instructions.size()));
    cc_.endFunc();
    vectors_.finish();
  }

 private:
  struct Bounds {
    Gp position;
    Gp end;
  };

  [[nodiscard]] const Instruction& at(InstructionId id) const { return kernel_.instructions[id]; }
  [[nodiscard]] const Lanes& value(InstructionId id, size_t strip) const {
    return values_[id][at(id).is_varying ? strip : 0];
  }

  void emit_range(InstructionId first, InstructionId end) {
    for (InstructionId id = first; id < end; ++id) {
      if (at(id).op == Op::Loop) {
        emit_loop(id);
        id = kernel_.end_of(id);
      } else if (at(id).op == Op::Accumulate) {
        accumulate(at(id));
      } else {
        emit_instruction(id);
      }
    }
  }

  void emit_instruction(InstructionId id) {
    const size_t count = at(id).is_varying || at(id).op == Op::Store ? strips_.size() : 1;
    // Loads limit a polynomial before arithmetic does, so the strips share one load of their last constant.
    const std::optional<InstructionId> shared = count >= kFewestStripsToShare ? last_constant(at(id)) : std::nullopt;
    const Lanes in_memory = shared ? values_[*shared][0] : Lanes{};
    if (shared) values_[*shared][0].fill(vectors_.copy(Dtype::F32, in_memory)[0]);
    values_[id].clear();
    for (size_t strip = 0; strip < count; ++strip) values_[id].push_back(compute(id, strip));
    if (shared) values_[*shared][0] = in_memory;
  }

  [[nodiscard]] std::optional<InstructionId> last_constant(const Instruction& instruction) const {
    for (const int which : {2, 1, 0}) {
      const InstructionId operand = instruction.operands[which];
      if (operand != ir::kNoNode && at(operand).op == Op::Constant) return operand;
    }
    return std::nullopt;
  }

  void emit_loop(InstructionId loop) {
    const InstructionId end = kernel_.end_of(loop);
    for (InstructionId id = loop; id < end; ++id) indices_.prepare(at(id));
    const Bounds bounds = bounds_of(at(loop));
    if ((at(loop).immediate & ir::kVectorLoop) == 0) {
      repeat(bounds, 1, [&] { emit_body(loop, bounds.position); });
      return;
    }
    // What is moved to the stack for this loop is there only if the loops around it run at all.
    std::vector<std::pair<InstructionId, Lanes>> before;
    for (const InstructionId id : liveness_.invariants(loop)) before.emplace_back(id, values_[id][0]);
    emit_vector_loop(loop, bounds);
    for (const auto& [id, lanes] : before) values_[id][0] = lanes;
  }

  void emit_vector_loop(InstructionId loop, const Bounds& bounds) {
    const Size extent = extent_of(as_atom(at(loop).index));
    const int lanes = vectors_.lanes();
    const int strips = plan_registers(loop);
    const auto whole = [&](int count) { emit_strips(loop, whole_strips(loop, bounds.position, count)); };
    if (!extent.is_constant() || (at(loop).immediate & ir::kSharedLoop) != 0) {
      repeat(bounds, strips * lanes, [&] { whole(strips); });
      if (strips > 1) repeat(bounds, lanes, [&] { whole(1); });
      emit_dynamic_tail(loop, bounds);
      return;
    }
    const int64_t step = int64_t{strips} * lanes;
    const auto rest = static_cast<int>(extent.hint() == step ? step : extent.hint() % step);
    if (extent.hint() > step) repeat(bounds, strips * lanes, [&] { whole(strips); });
    if (rest == 0) return;
    std::vector<Strip> last = whole_strips(loop, bounds.position, (rest + lanes - 1) / lanes);
    if (rest % lanes != 0) {
      last.back().tail = vectors_.tail(rest % lanes);
      last.back().last_lane = rest % lanes - 1;
    }
    emit_strips(loop, std::move(last));
  }

  Bounds bounds_of(const Instruction& loop) {
    const Gp extent = indices_.evaluate(extent_of(as_atom(loop.index)));
    if ((loop.immediate & ir::kSharedLoop) == 0) return {indices_.evaluate(0), extent};
    const int alignment = (loop.immediate & ir::kVectorLoop) != 0 ? kShareAlignment : 1;
    const Gp shares = cc_.newInt64();
    cc_.mov(shares, indices_.argument(ir::Kernel::kShareCountArgument));
    const Gp each = indices_.divide(indices_.to_register(asmjit::x86::ptr(extent, shares, 0, -1)), shares);
    cc_.add(each, alignment - 1);
    cc_.and_(each, -alignment);
    const Gp begin = indices_.copy(each);
    cc_.imul(begin, indices_.argument(ir::Kernel::kShareArgument));
    return {begin, indices_.smaller(indices_.to_register(asmjit::x86::ptr(begin, each)), extent)};
  }

  /// Runs `body` while `step` more iterations remain.
  void repeat(const Bounds& bounds, int step, absl::FunctionRef<void()> body) {
    const asmjit::Label top = cc_.newLabel();
    const asmjit::Label done = cc_.newLabel();
    const Gp limit = indices_.to_register(asmjit::x86::ptr(bounds.end, -step));
    cc_.cmp(bounds.position, limit);
    cc_.jg(done);
    cc_.bind(top);
    body();
    cc_.add(bounds.position, step);
    cc_.cmp(bounds.position, limit);
    cc_.jle(top);
    cc_.bind(done);
  }

  void emit_dynamic_tail(InstructionId loop, const Bounds& bounds) {
    const asmjit::Label done = cc_.newLabel();
    const Gp count = indices_.copy(bounds.end);
    cc_.sub(count, bounds.position);
    cc_.jle(done);
    std::vector<Strip> strips = whole_strips(loop, bounds.position, 1);
    strips[0].tail = vectors_.tail(count);
    strips[0].dynamic_last_lane = indices_.to_register(asmjit::x86::ptr(count, -1));
    emit_strips(loop, std::move(strips));
    cc_.bind(done);
  }

  [[nodiscard]] std::vector<Strip> whole_strips(InstructionId loop, const Gp& start, int count) const {
    std::vector<Strip> strips(count,
                              {.variable = as_atom(at(loop).index), .start = start, .last_lane = vectors_.lanes() - 1});
    for (int strip = 0; strip < count; ++strip) strips[strip].offset = strip * vectors_.lanes();
    return strips;
  }

  void emit_strips(InstructionId loop, std::vector<Strip> strips) {
    std::swap(strips_, strips);
    emit_body(loop, strips_[0].start);
    std::swap(strips_, strips);
  }

  void emit_body(InstructionId loop, const Gp& position) {
    indices_.open(as_atom(at(loop).index), position);
    emit_range(loop + 1, kernel_.end_of(loop));
    indices_.close();
  }

  /// Chooses the number of strips, and moves to the stack the invariants for which no register is then left.
  int plan_registers(InstructionId loop) {
    const InstructionId end = kernel_.end_of(loop);
    const Atom* variable = as_atom(at(loop).index);
    int length = 0;
    int available = vectors_.registers() - kSpareRegisters;
    for (InstructionId id = loop + 1; id < end; ++id) {
      const Size stride = stride_along(at(id).index, variable).value_or(2);
      const bool always_calls = at(id).op == Op::Call && at(id).operands[2] == ir::kNoNode;
      const bool goes_by_lane = always_calls || (at(id).is_varying && is_access(at(id).op) && !stride.is(1));
      length += goes_by_lane ? 8 * vectors_.lanes() : 1;
      if (at(id).op == Op::Accumulate && at(id).operands[0] < loop) available -= parts_of(at(id).dtype);
    }
    const int peak = liveness_.peak_registers(loop);
    const int strips = std::clamp(std::min(available / peak, kMostUnrolledInstructions / length), 1, kMostStrips);
    available -= strips * peak;
    for (const InstructionId id : liveness_.invariants(loop)) {
      available -= parts_of(at(id).dtype);
      if (available < 0) values_[id][0] = vectors_.spill(at(id).dtype, values_[id][0]);
    }
    return strips;
  }

  [[nodiscard]] std::optional<DataOffset> data_offset(const Instruction& access, size_t strip) const {
    const InstructionId offset = access.data_offset();
    if (offset == ir::kNoNode) return std::nullopt;
    return DataOffset{value(offset, strip), at(offset).is_varying};
  }

  Lanes compute(InstructionId id, size_t strip) {
    const Instruction& instruction = at(id);
    const Dtype dtype = instruction.dtype;
    const auto operand = [&](int which) { return value(instruction.operands[which], strip); };
    const auto operand_type = [&] { return at(instruction.operands[0]).dtype; };
    if (is_renaming(kernel_, instruction)) return operand(0);
    if (is_comparison(instruction.op)) return vectors_.compare(instruction.op, operand_type(), operand(0), operand(1));
    if (is_reduction(instruction.op))
      return vectors_.copy(dtype, vectors_.constant(dtype, identity_of(instruction.op, dtype)));
    switch (instruction.op) {
      case Op::Constant: return vectors_.constant(dtype, instruction.immediate);
      case Op::Index: return accesses_.position(instruction.index, strips_[strip]);
      case Op::Holds:
        return vectors_.compare(Op::Less, Dtype::I64, vectors_.constant(Dtype::I64, -1),
                                accesses_.position(instruction.index, strips_[strip]));
      case Op::Load: return accesses_.load(instruction, strips_[strip], data_offset(instruction, strip));
      case Op::Store:
        accesses_.store(instruction, strips_[strip], data_offset(instruction, strip), operand(0));
        return {};
      case Op::Cast: return vectors_.cast(operand_type(), dtype, operand(0), instruction.is_varying);
      case Op::Fma: return vectors_.fma(dtype, {operand(0), operand(1), operand(2)}, spare_operand(id));
      case Op::Sqrt:
      case Op::Round:
      case Op::ShiftLeft:
      case Op::ShiftRight: return vectors_.unary(instruction.op, dtype, operand(0), instruction.immediate);
      case Op::Select: return vectors_.select(dtype, operand(0), operand(1), operand(2));
      case Op::Call:
        return vectors_.call(static_cast<ir::ScalarFunction>(instruction.immediate), dtype, operand(0), operand(1),
                             instruction.operands[2] == ir::kNoNode ? std::nullopt : std::optional(operand(2)),
                             instruction.is_varying);
      case Op::Finish: return finish(at(instruction.operands[0]), operand(0));
      default: return vectors_.binary(instruction.op, dtype, operand(0), operand(1));
    }
  }

  [[nodiscard]] std::optional<int> spare_operand(InstructionId id) const {
    for (const int which : {2, 0, 1}) {
      const InstructionId operand = at(id).operands[which];
      const bool is_constant = at(operand).op == Op::Constant;
      if (!is_constant && liveness_.dies_at(operand, id) && at(operand).is_varying == at(id).is_varying) return which;
    }
    return std::nullopt;
  }

  Lanes combine(Op reduction, Dtype dtype, const Lanes& a, const Lanes& b) {
    if (reduction == Op::Sum) return vectors_.binary(Op::Add, dtype, a, b);
    const Lanes extreme = vectors_.binary(reduction == Op::Least ? Op::Min : Op::Max, dtype, b, a);
    if (!is_float(dtype) || reduction == Op::GreatestNumber) return extreme;
    return vectors_.select(dtype, vectors_.compare(Op::NotEqual, dtype, b, b), b, extreme);
  }

  void accumulate(const Instruction& instruction) {
    const InstructionId accumulator = instruction.operands[0];
    const InstructionId addend = instruction.operands[1];
    const Op reduction = at(accumulator).op;
    const Dtype dtype = at(addend).dtype;
    const auto add = [&](const Lanes& total, Lanes more) {
      if (dtype != instruction.dtype) more = vectors_.cast(dtype, instruction.dtype, more, true);
      vectors_.assign(instruction.dtype, total, combine(reduction, instruction.dtype, total, more));
    };
    const auto& totals = values_[accumulator];
    if (at(accumulator).immediate == 0) {
      for (size_t strip = 0; strip < totals.size(); ++strip) add(totals[strip], value(addend, strip));
      return;
    }
    // Strips are combined in pairs first. That is two roundings at most, so an f32 sum widens once for them all.
    absl::InlinedVector<Lanes, kMostStrips> parts;
    for (size_t strip = 0; strip < strips_.size(); ++strip) {
      const Tail* tail = strips_[strip].tail_or_null();
      parts.push_back(tail == nullptr ? value(addend, strip)
                                      : vectors_.select(dtype, tail->mask, value(addend, strip),
                                                        vectors_.constant(dtype, identity_of(reduction, dtype))));
    }
    for (size_t gap = 1; gap < parts.size(); gap *= 2) {
      for (size_t i = 0; i + gap < parts.size(); i += 2 * gap)
        parts[i] = combine(reduction, dtype, parts[i], parts[i + gap]);
    }
    add(totals[0], parts[0]);
  }

  Lanes finish(const Instruction& accumulator, const Lanes& total) {
    if (accumulator.immediate == 0) return total;
    return vectors_.fold_lanes(accumulator.dtype, total, [&](const Lanes& a, const Lanes& b) {
      return combine(accumulator.op, accumulator.dtype, a, b);
    });
  }

  Compiler& cc_;
  const ir::Kernel& kernel_;
  Liveness liveness_;
  IndexEmitter indices_;
  VectorEmitter vectors_;
  AccessEmitter accesses_;
  std::vector<Strip> strips_ = {Strip{}};
  std::vector<absl::InlinedVector<Lanes, kMostStrips>> values_;  // One for each strip, if the value is varying.
};

}  // namespace

void emit_kernel(Compiler& cc, const ir::Kernel& kernel, Isa isa) {
  asmjit::FuncNode* function = cc.addFunc(asmjit::FuncSignatureT<void, const int64_t*>());
  if (function == nullptr) throw std::bad_alloc();
  function->frame().setAvxEnabled();
  function->frame().setAvxCleanup();
  if (isa == Isa::Avx512) function->frame().setAvx512Enabled();
  const Gp arguments = cc.newIntPtr();
  function->setArg(0, arguments);
  KernelEmitter(cc, kernel, isa, arguments).emit();
}

}  // namespace wick::x86
