#include "x86/vector_emitter.h"

namespace wick::x86 {
namespace {

using asmjit::imm;
using asmjit::Operand;
using ir::Op;
namespace I = asmjit::x86::Inst;

asmjit::InstId narrow_form(Op op, Dtype kind) {
  const auto by_kind = [&](asmjit::InstId u8, asmjit::InstId i8, asmjit::InstId i16) {
    if (kind == Dtype::I16) return i16;
    return kind == Dtype::U8 ? u8 : i8;
  };
  switch (op) {
    case Op::Add: return by_kind(I::kIdVpaddb, I::kIdVpaddb, I::kIdVpaddw);
    case Op::Sub: return by_kind(I::kIdVpsubb, I::kIdVpsubb, I::kIdVpsubw);
    case Op::Mul: return I::kIdVpmullw;
    case Op::Min: return by_kind(I::kIdVpminub, I::kIdVpminsb, I::kIdVpminsw);
    case Op::Max: return by_kind(I::kIdVpmaxub, I::kIdVpmaxsb, I::kIdVpmaxsw);
    case Op::And: return I::kIdVandps;
    case Op::Or: return I::kIdVorps;
    case Op::Xor: return I::kIdVxorps;
    default: throw std::logic_error("an operation has no narrow instruction");
  }
}

}  // namespace

Operand VectorEmitter::narrow_constant(Dtype kind, int64_t bits) {
  const int64_t repeated = kind == Dtype::I16 ? (bits & 0xffff) * 0x10001 : (bits & 0xff) * 0x1010101;
  return constant(Dtype::I32, repeated)[0];
}

Operand VectorEmitter::narrow_broadcast(Dtype kind, Dtype dtype, const Lanes& value) {
  const Operand first =
      value[0].isMem() ? Operand(value[0].as<Mem>().cloneResized(bytes_of(kind))) : Operand(value[0].as<Vec>().xmm());
  const Vec all = produce(kind == Dtype::I16 ? I::kIdVpbroadcastw : I::kIdVpbroadcastb, first);
  return dtype == Dtype::Bool ? narrow_truth(kind, all) : all;
}

Vec VectorEmitter::narrow_truth(Dtype kind, const Vec& value) {
  return produce(kind == Dtype::I16 ? I::kIdVpminuw : I::kIdVpminub, value, narrow_constant(kind, 1));
}

Operand VectorEmitter::narrow_load(Dtype kind, Dtype dtype, const Mem& address) {
  const Vec value = bytes_of(dtype) == bytes_of(kind) ? produce(I::kIdVmovups, address.cloneResized(bytes()))
                                                      : produce(I::kIdVpmovzxbw, address.cloneResized(bytes() / 2));
  return dtype == Dtype::Bool ? narrow_truth(kind, value) : value;
}

void VectorEmitter::narrow_store(Dtype kind, Dtype dtype, const Mem& address, const Operand& value) {
  Vec source = in_register(value);
  if (bytes_of(dtype) < bytes_of(kind)) {
    const Vec words = std::exchange(source, fresh(bytes() / 2));
    is_wide() ? cc_.emit(I::kIdVpmovwb, source, words)
              : cc_.emit(I::kIdVpackuswb, source, half(words, 0), half(words, 1));
  }
  cc_.emit(I::kIdVmovups, address.cloneResized(source.size()), source);
}

Operand VectorEmitter::narrow_binary(Op op, Dtype kind, const Operand& a, const Operand& b) {
  const Vec left = in_register(a);
  const Vec result = produce(narrow_form(op, kind), left, b);
  if (op != Op::Mul || kind == Dtype::I16) return result;
  // Only words multiply. That was right for their low bytes.
  const Vec high_bytes = produce(I::kIdVandps, in_register(b), narrow_constant(Dtype::I16, 0xff00));
  return produce(I::kIdVorps, produce(I::kIdVandps, result, narrow_constant(Dtype::I16, 0xff)),
                 produce(I::kIdVpmullw, produce(I::kIdVpsrlw, left, imm(8)), high_bytes));
}

// Without masks, since AVX-512 would put those in other registers and AVX2 has none for unsigned order.
Operand VectorEmitter::narrow_compare(Op op, Dtype kind, const Operand& a, const Operand& b) {
  Operand other = b;
  if (op == Op::Less || op == Op::LessEqual) other = narrow_binary(op == Op::Less ? Op::Max : Op::Min, kind, a, b);
  const Vec differs = narrow_truth(kind, produce(I::kIdVxorps, in_register(a), other));
  return op == Op::Less || op == Op::NotEqual ? differs : produce(I::kIdVxorps, differs, narrow_constant(kind, 1));
}

Operand VectorEmitter::narrow_select(Dtype kind, const Operand& condition, const Operand& if_true,
                                     const Operand& if_false) {
  const Operand mask = narrow_binary(Op::Sub, kind, narrow_constant(kind, 0), condition);
  const Operand change = narrow_binary(Op::And, kind, mask, narrow_binary(Op::Xor, kind, if_true, if_false));
  return narrow_binary(Op::Xor, kind, change, if_false);
}

}  // namespace wick::x86
