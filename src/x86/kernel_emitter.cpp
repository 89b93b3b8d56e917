// The body of a vector loop is emitted for several strips at once, instruction by instruction, so that the strips'
// dependency chains overlap. Whole strips come first, and then one that is masked.
#include <algorithm>
#include <set>

#include "x86/assembly.h"
#include "x86/backend.h"
#include "x86/instruction_emitter.h"

namespace wick::x86 {
namespace {

using ir::Instruction;
using ir::InstructionId;
using ir::Op;

constexpr int kMostUnrolledInstructions = 320;
constexpr int kSpareRegisters = 2;
constexpr int kShareAlignment = 64;  // Threads start on separate cache lines.

class KernelEmitter {
 public:
  KernelEmitter(Compiler& cc, const ir::Kernel& kernel, Isa isa, const Gp& arguments)
      : cc_(cc),
        kernel_(kernel),
        liveness_(kernel),
        indices_(cc, kernel, arguments),
        vectors_(cc, isa),
        accesses_(cc, indices_, vectors_),
        body_(kernel, liveness_, vectors_, accesses_) {}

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

  void emit_range(InstructionId first, InstructionId end) {
    for (InstructionId id = first; id < end; ++id) {
      if (at(id).op == Op::Loop) {
        emit_loop(id);
        id = kernel_.end_of(id);
      } else {
        body_.emit(id);
      }
    }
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
    for (const InstructionId id : liveness_.invariants(loop)) before.emplace_back(id, body_.invariant(id));
    emit_vector_loop(loop, bounds);
    for (const auto& [id, lanes] : before) body_.invariant(id) = lanes;
  }

  void emit_vector_loop(InstructionId loop, const Bounds& bounds) {
    Size extent = extent_of(as_atom(at(loop).index));
    const int lanes = vectors_.lanes();
    int strips = plan_registers(loop);
    if (const int covered = emit_narrow_loop(loop, bounds, strips); covered > 0) {
      if (extent.is_constant()) extent = extent % covered;
      strips = 1;
    }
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
    emit_strips(loop, last);
  }

  /// Runs the iterations that fill registers with narrow elements. Returns how many fill one, or 0 if it runs none.
  int emit_narrow_loop(InstructionId loop, const Bounds& bounds, int most_strips) {
    const std::optional<NarrowLoop> narrow = NarrowLoop::find(kernel_, loop);
    if (!narrow) return 0;
    const Size extent = extent_of(as_atom(at(loop).index));
    const int lanes = vectors_.lanes() * 4 / narrow->element_bytes();
    for (const int count : std::set<int, std::greater<>>{most_strips, 1}) {
      if (extent.is_constant() && extent.hint() < int64_t{count} * lanes) continue;
      std::vector<Strip> strips = whole_strips(loop, bounds.position, count);
      for (int strip = 0; strip < count; ++strip) strips[strip].offset = strip * lanes;
      repeat(bounds, count * lanes, [&] { emit_strips(loop, strips, &*narrow); });
    }
    return lanes;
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
    emit_strips(loop, strips);
    cc_.bind(done);
  }

  [[nodiscard]] std::vector<Strip> whole_strips(InstructionId loop, const Gp& start, int count) const {
    std::vector<Strip> strips(count,
                              {.variable = as_atom(at(loop).index), .start = start, .last_lane = vectors_.lanes() - 1});
    for (int strip = 0; strip < count; ++strip) strips[strip].offset = strip * vectors_.lanes();
    return strips;
  }

  void emit_strips(InstructionId loop, const std::vector<Strip>& strips, const NarrowLoop* narrow = nullptr) {
    body_.enter(strips, narrow);
    emit_body(loop, strips[0].start);
    body_.leave();
  }

  void emit_body(InstructionId loop, const Gp& position) {
    indices_.open(as_atom(at(loop).index), position);
    emit_range(loop + 1, kernel_.end_of(loop));
    indices_.close();
  }

  /// Such a loop is limited by widening to f64, which it does once for all its strips.
  [[nodiscard]] bool is_long_sum(InstructionId loop) const {
    constexpr int64_t kLong = 512;
    const Instruction& last = at(kernel_.end_of(loop) - 1);
    const Size extent = extent_of(as_atom(at(loop).index));
    return extent.is_constant() && extent.hint() >= kLong && last.op == Op::Accumulate && last.operands[0] < loop &&
           last.dtype != at(last.operands[1]).dtype;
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
    const int strips = std::clamp(std::min(available / peak, kMostUnrolledInstructions / length), 1,
                                  is_long_sum(loop) ? 2 * kUsualStrips : kUsualStrips);
    available -= strips * peak;
    for (const InstructionId id : liveness_.invariants(loop)) {
      available -= parts_of(at(id).dtype);
      if (available < 0) body_.invariant(id) = vectors_.spill(at(id).dtype, body_.invariant(id));
    }
    return strips;
  }

  Compiler& cc_;
  const ir::Kernel& kernel_;
  Liveness liveness_;
  IndexEmitter indices_;
  VectorEmitter vectors_;
  AccessEmitter accesses_;
  InstructionEmitter body_;
};

/// As the function void(const int64_t* arguments).
void emit_kernel(Compiler& cc, const ir::Kernel& kernel, Isa isa) {
  asmjit::FuncNode* function = cc.addFunc(asmjit::FuncSignatureT<void, const int64_t*>());
  if (function == nullptr) throw std::bad_alloc();
  function->frame().setAvxEnabled();
  // asmjit may move a value aside, as around a division, into a register that it then forgets to save.
  function->frame().addDirtyRegs(asmjit::RegGroup::kGp, function->frame().preservedRegs(asmjit::RegGroup::kGp));
  function->frame().setAvxCleanup();
  if (isa == Isa::Avx512) function->frame().setAvx512Enabled();
  const Gp arguments = cc.newIntPtr();
  function->setArg(0, arguments);
  KernelEmitter(cc, kernel, isa, arguments).emit();
}

}  // namespace

std::vector<uint8_t> assemble(const ir::Kernel& kernel, const AssembleOptions& options) {
  asmjit::StringLogger logger;
  Assembly assembly;
  if (options.listing != nullptr) assembly.code().setLogger(&logger);
  asmjit::x86::Compiler compiler(&assembly.code());
  // Unchecked, an invalid instruction may be encoded as some other one. A failed compile is far better.
  compiler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateAssembler);
  if (options.validate) compiler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateIntermediate);
  emit_kernel(compiler, kernel, options.isa);
  assembly.check();
  assembly.check(compiler.finalize());

  if (options.listing != nullptr) options.listing->assign(logger.data(), logger.dataSize());
  return assembly.bytes();
}

}  // namespace wick::x86
