#include "x86/vector_emitter.h"

namespace wick::x86 {
namespace {

using asmjit::imm;
using asmjit::Operand;
using ir::Op;
namespace I = asmjit::x86::Inst;

/// The forms of one operation for f32, f64, i32 and i64.
struct Forms {
  asmjit::InstId f32, f64, i32 = I::kIdNone, i64 = I::kIdNone;

  [[nodiscard]] asmjit::InstId operator[](Dtype dtype) const {
    if (dtype == Dtype::F32 || dtype == Dtype::F64) return dtype == Dtype::F32 ? f32 : f64;
    return dtype == Dtype::I64 ? i64 : i32;
  }
};

Forms forms_of(Op op) {
  switch (op) {
    case Op::Add: return {I::kIdVaddps, I::kIdVaddpd, I::kIdVpaddd, I::kIdVpaddq};
    case Op::Sub: return {I::kIdVsubps, I::kIdVsubpd, I::kIdVpsubd, I::kIdVpsubq};
    case Op::Mul: return {I::kIdVmulps, I::kIdVmulpd, I::kIdVpmulld, I::kIdVpmullq};
    case Op::Div: return {I::kIdVdivps, I::kIdVdivpd};
    case Op::Min: return {I::kIdVminps, I::kIdVminpd, I::kIdVpminsd, I::kIdVpminsq};
    case Op::Max: return {I::kIdVmaxps, I::kIdVmaxpd, I::kIdVpmaxsd, I::kIdVpmaxsq};
    case Op::And: return {I::kIdVandps, I::kIdVandps, I::kIdVandps, I::kIdVandps};
    case Op::Or: return {I::kIdVorps, I::kIdVorps, I::kIdVorps, I::kIdVorps};
    case Op::Xor: return {I::kIdVxorps, I::kIdVxorps, I::kIdVxorps, I::kIdVxorps};
    case Op::Sqrt: return {I::kIdVsqrtps, I::kIdVsqrtpd};
    case Op::ShiftLeft: return {I::kIdVpslld, I::kIdVpsllq, I::kIdVpslld, I::kIdVpsllq};
    case Op::ShiftRight: return {I::kIdVpsrld, I::kIdVpsrlq, I::kIdVpsrld, I::kIdVpsrlq};
    default: throw std::logic_error("an operation has no vector instruction");
  }
}

/// The immediate of vcmpps and of vpcmpd, which agree on these four.
int predicate_of(Op op) {
  switch (op) {
    case Op::Equal: return 0;
    case Op::Less: return 1;
    case Op::LessEqual: return 2;
    default: return 4;
  }
}

constexpr bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor;
}

}  // namespace

VectorEmitter::VectorEmitter(Compiler& cc, Isa isa) : cc_(cc), isa_(isa), pool_label_(cc.newLabel()) {}

void VectorEmitter::finish() {
  cc_.align(asmjit::AlignMode::kData, 64);
  cc_.bind(pool_label_);
  if (!pool_.empty()) cc_.embed(pool_.data(), pool_.size());
}

Mem VectorEmitter::pool(const std::string& data) {
  const auto [entry, is_new] = pool_offsets_.try_emplace(data, static_cast<int32_t>(pool_.size()));
  if (is_new) pool_ += data;
  return asmjit::x86::ptr(pool_label_, entry->second, bytes());
}

Vec VectorEmitter::fresh(int size) {
  if (size == 64) return cc_.newZmm();
  return size == 32 ? Vec(cc_.newYmm()) : Vec(cc_.newXmm());
}

Vec VectorEmitter::in_register(const Operand& part) {
  return part.isMem() ? produce(I::kIdVmovups, part) : part.as<Vec>();
}

Lanes VectorEmitter::each_part(Dtype dtype, absl::FunctionRef<Operand(int part)> make) {
  Lanes result;
  for (int part = 0; part < parts_of(dtype); ++part) result[part] = make(part);
  return result;
}

Lanes VectorEmitter::constant(Dtype dtype, int64_t bits) {
  if (dtype == Dtype::Bool) bits = -bits;
  std::string data;
  while (std::ssize(data) < bytes()) data.append(reinterpret_cast<const char*>(&bits), 4UL * parts_of(dtype));
  return {pool(data), pool(data)};
}

Lanes VectorEmitter::ramp(Dtype dtype, int64_t step) {
  uint64_t next = 0;
  return each_part(dtype, [&](int) {
    std::string data;
    for (; std::ssize(data) < bytes(); next += step) data.append(reinterpret_cast<const char*>(&next), bytes_of(dtype));
    return pool(data);
  });
}

Lanes VectorEmitter::copy(Dtype dtype, const Lanes& value) {
  return each_part(dtype, [&](int part) { return produce(I::kIdVmovups, value[part]); });
}

void VectorEmitter::assign(Dtype dtype, const Lanes& target, const Lanes& value) {
  const int parts = target[0] == target[1] ? 1 : parts_of(dtype);
  for (int part = 0; part < parts; ++part) cc_.emit(I::kIdVmovups, target[part], value[part]);
}

Lanes VectorEmitter::binary(Op op, Dtype dtype, Lanes a, Lanes b) {
  if (dtype == Dtype::I64 && !is_wide()) {
    if (op == Op::Mul) return multiply_i64(a, b);
    if (op == Op::Min || op == Op::Max) {
      return each_part(dtype, [&](int part) {
        const Vec left = in_register(a[part]);
        const Vec right = in_register(b[part]);
        const Vec left_is_greater = produce(I::kIdVpcmpgtq, left, right);
        return op == Op::Min ? produce(I::kIdVblendvpd, left, right, left_is_greater)
                             : produce(I::kIdVblendvpd, right, left, left_is_greater);
      });
    }
  }
  if (a[0].isMem() && commutes(op)) std::swap(a, b);
  const Vec first = produce(forms_of(op)[dtype], in_register(a[0]), b[0]);
  const bool parts_are_equal = parts_of(dtype) == 1 || (a[0] == a[1] && b[0] == b[1]);
  return {first, parts_are_equal ? first : produce(forms_of(op)[dtype], in_register(a[1]), b[1])};
}

Lanes VectorEmitter::multiply_i64(const Lanes& a, const Lanes& b) {
  return each_part(Dtype::I64, [&](int part) {
    const Vec x = in_register(a[part]);
    const Vec y = in_register(b[part]);
    const Vec high_by_low = produce(I::kIdVpmuludq, produce(I::kIdVpsrlq, x, imm(32)), y);
    const Vec low_by_high = produce(I::kIdVpmuludq, produce(I::kIdVpsrlq, y, imm(32)), x);
    const Vec cross = produce(I::kIdVpsllq, produce(I::kIdVpaddq, high_by_low, low_by_high), imm(32));
    return produce(I::kIdVpaddq, cross, produce(I::kIdVpmuludq, x, y));
  });
}

Lanes VectorEmitter::fma(Dtype dtype, const std::array<Lanes, 3>& operands, std::optional<int> spare) {
  const bool is_double = dtype == Dtype::F64;
  return each_part(dtype, [&](int part) {
    std::array<Operand, 3> x{operands[0][part], operands[1][part], operands[2][part]};
    // The instruction overwrites one operand. Failing a spare one, copy one that has to be loaded anyway.
    int target = spare.value_or(2);
    if (!spare || x[target].isMem() || (is_double && operands[target][0] == operands[target][1])) {
      target = x[0].isMem() ? 0 : (x[1].isMem() ? 1 : 2);
      x[target] = produce(I::kIdVmovups, x[target]);
    }
    if (target == 1 || (target == 2 && x[0].isMem())) std::swap(x[0], x[1]);
    if (target == 2) {
      cc_.emit(is_double ? I::kIdVfmadd231pd : I::kIdVfmadd231ps, x[2], in_register(x[0]), x[1]);
      return x[2];
    }
    if (x[1].isMem() && !x[2].isMem()) {
      cc_.emit(is_double ? I::kIdVfmadd132pd : I::kIdVfmadd132ps, x[0], x[2], x[1]);
    } else {
      cc_.emit(is_double ? I::kIdVfmadd213pd : I::kIdVfmadd213ps, x[0], in_register(x[1]), x[2]);
    }
    return x[0];
  });
}

Lanes VectorEmitter::unary(Op op, Dtype dtype, const Lanes& a, int64_t immediate) {
  constexpr int64_t kQuietly = 8;
  const Forms round = is_wide() ? Forms{I::kIdVrndscaleps, I::kIdVrndscalepd} : Forms{I::kIdVroundps, I::kIdVroundpd};
  return each_part(dtype, [&](int part) {
    if (op == Op::Sqrt) return produce(forms_of(op)[dtype], a[part]);
    if (op == Op::Round) return produce(round[dtype], a[part], imm(immediate | kQuietly));
    return produce(forms_of(op)[dtype], in_register(a[part]), imm(immediate));
  });
}

Lanes VectorEmitter::compare_wide(Op op, Dtype dtype, const Lanes& a, const Lanes& b) {
  const Forms forms{I::kIdVcmpps, I::kIdVcmppd, I::kIdVpcmpd, I::kIdVpcmpq};
  Lanes bits = each_part(dtype, [&](int part) {
    const asmjit::x86::KReg result = cc_.newKw();
    cc_.emit(forms[dtype], result, in_register(a[part]), b[part], imm(predicate_of(op)));
    return result;
  });
  if (parts_of(dtype) == 2) {
    const asmjit::x86::KReg both = cc_.newKw();
    cc_.emit(I::kIdKunpckbw, both, bits[1], bits[0]);
    bits[0] = both;
  }
  return {produce(I::kIdVpmovm2d, bits[0])};
}

Lanes VectorEmitter::compare(Op op, Dtype dtype, const Lanes& a, const Lanes& b) {
  if (is_wide()) return compare_wide(op, dtype, a, b);
  const Forms equal{I::kIdVcmpps, I::kIdVcmppd, I::kIdVpcmpeqd, I::kIdVpcmpeqq};
  const asmjit::InstId greater = dtype == Dtype::I64 ? I::kIdVpcmpgtq : I::kIdVpcmpgtd;
  Lanes mask = each_part(dtype, [&](int part) {
    if (is_float(dtype)) return produce(equal[dtype], in_register(a[part]), b[part], imm(predicate_of(op)));
    if (op == Op::Less) return produce(greater, in_register(b[part]), a[part]);
    return produce(op == Op::LessEqual ? greater : equal[dtype], in_register(a[part]), b[part]);
  });
  if (parts_of(dtype) == 2) mask = low_words(mask);
  const bool is_inverse = !is_float(dtype) && (op == Op::NotEqual || op == Op::LessEqual);
  return is_inverse ? binary(Op::Xor, Dtype::Bool, mask, constant(Dtype::Bool, 1)) : mask;
}

Lanes VectorEmitter::mask_for(Dtype dtype, const Lanes& condition) {
  return parts_of(dtype) == 2 ? widen_halves(I::kIdVpmovsxdq, condition) : condition;
}

Lanes VectorEmitter::select(Dtype dtype, const Lanes& condition, const Lanes& if_true, const Lanes& if_false) {
  constexpr int kFirstSelects = 0xca;
  const Lanes mask = mask_for(dtype, condition);
  return each_part(dtype, [&](int part) {
    if (!is_wide())
      return produce(I::kIdVblendvps, in_register(if_false[part]), if_true[part], in_register(mask[part]));
    const Vec result = produce(I::kIdVmovups, mask[part]);
    cc_.emit(I::kIdVpternlogd, result, in_register(if_true[part]), if_false[part], imm(kFirstSelects));
    return result;
  });
}

Lanes VectorEmitter::apply_mask(Op op, Dtype dtype, const Lanes& condition, const Lanes& value) {
  return binary(op, dtype, mask_for(dtype, condition), value);
}

Lanes VectorEmitter::fold_lanes(Dtype dtype, const Lanes& value,
                                absl::FunctionRef<Lanes(const Lanes&, const Lanes&)> combine) {
  constexpr int kSwapHalves = 0x4e;
  constexpr int kSwapNeighbours = 0xb1;
  Vec all = in_register(value[0]);
  const auto step = [&](const Operand& other) { all = combine({all, all}, {other, other})[0].as<Vec>(); };
  if (parts_of(dtype) == 2) step(value[1]);
  if (is_wide()) {
    step(produce(I::kIdVshuff32x4, all, all, imm(kSwapHalves)));
    step(produce(I::kIdVshuff32x4, all, all, imm(kSwapNeighbours)));
  } else {
    step(produce(I::kIdVperm2f128, all, all, imm(1)));
  }
  step(produce(I::kIdVpermilps, all, imm(kSwapHalves)));
  if (parts_of(dtype) == 1) step(produce(I::kIdVpermilps, all, imm(kSwapNeighbours)));
  return {all, all};
}

}  // namespace wick::x86
