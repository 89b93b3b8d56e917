#include "x86/vector_emitter.h"

namespace wick::x86 {
namespace {

using asmjit::imm;
using asmjit::Operand;
using asmjit::x86::KReg;
using ir::Op;
namespace I = asmjit::x86::Inst;

constexpr bool is_unsigned(Dtype dtype) { return dtype == Dtype::U8 || dtype == Dtype::Bool; }

Gp resized(const Gp& value, int bytes) {
  if (bytes == 8 || bytes == 4) return bytes == 8 ? Gp(value.r64()) : Gp(value.r32());
  return bytes == 2 ? Gp(value.r16()) : Gp(value.r8());
}

}  // namespace

Mem VectorEmitter::scratch(int which) {
  std::optional<Mem>& place = scratch_[which];
  if (!place) place = cc_.newStack(2 * bytes(), bytes());
  return *place;
}

Lanes VectorEmitter::spill(Dtype dtype, const Lanes& value) {
  return each_part(dtype, [&](int part) -> Operand {
    if (value[part].isMem()) return value[part];
    const Mem place = cc_.newStack(bytes(), bytes()).cloneResized(bytes());
    cc_.emit(I::kIdVmovups, place, value[part]);
    return place;
  });
}

Tail VectorEmitter::tail(int count) {
  const Gp value = cc_.newInt64();
  cc_.mov(value, count);
  Tail fixed = tail(value);
  fixed.known_count = count;
  return fixed;
}

Tail VectorEmitter::tail(const Gp& count) {
  const Vec scalar = fresh(16);
  cc_.emit(I::kIdVmovd, scalar, count.r32());
  Tail tail{compare(Op::Less, Dtype::I32, ramp(Dtype::I32, 1), {produce(I::kIdVpbroadcastd, scalar)}), {}, count};
  if (is_wide()) {
    tail.bits = cc_.newKw();
    cc_.emit(I::kIdVpmovd2m, tail.bits, tail.mask[0]);
  }
  return tail;
}

KReg VectorEmitter::part_bits(const Tail& tail, int part) {
  if (part == 0) return tail.bits;
  const KReg high = cc_.newKw();
  cc_.kshiftrw(high, tail.bits, 8);
  return high;
}

Lanes VectorEmitter::normalize(Dtype dtype, const Vec& extended) {
  return dtype == Dtype::Bool ? compare(Op::Less, Dtype::I32, constant(Dtype::I32, 0), {extended}) : Lanes{extended};
}

Lanes VectorEmitter::unpack(Dtype dtype, const Operand& packed, const Tail* tail) {
  const InstId extend_bytes = is_unsigned(dtype) ? I::kIdVpmovzxbd : I::kIdVpmovsxbd;
  const Vec result = fresh();
  if (tail != nullptr) cc_.k(tail->bits).z();
  cc_.emit(bytes_of(dtype) == 2 ? I::kIdVpmovsxwd : extend_bytes, result, packed);
  return normalize(dtype, result);
}

Vec VectorEmitter::pack(Dtype dtype, const Lanes& value) {
  const Vec source = in_register(dtype == Dtype::Bool ? cast(dtype, Dtype::I32, value, true)[0] : value[0]);
  const Vec packed = fresh(lanes() * bytes_of(dtype));
  if (is_wide()) {
    cc_.emit(bytes_of(dtype) == 2 ? I::kIdVpmovdw : I::kIdVpmovdb, packed, source);
    return packed;
  }
  // The lanes are in their type's range, so saturating changes none.
  cc_.emit(I::kIdVpackssdw, packed, half(source, 0), half(source, 1));
  if (bytes_of(dtype) == 1) cc_.emit(is_unsigned(dtype) ? I::kIdVpackuswb : I::kIdVpacksswb, packed, packed, packed);
  return packed;
}

Lanes VectorEmitter::load(Dtype dtype, const Mem& address, const Tail* tail) {
  if (bytes_of(dtype) < 4) return unpack(dtype, address.cloneResized(lanes() * bytes_of(dtype)), tail);
  const bool is_double = parts_of(dtype) == 2;
  Lanes mask;
  if (tail != nullptr && !is_wide()) mask = mask_for(dtype, tail->mask);
  return each_part(dtype, [&](int part) {
    const Mem source = address.cloneAdjusted(int64_t{part} * bytes()).cloneResized(bytes());
    if (tail != nullptr && !is_wide()) return produce(I::kIdVmaskmovps, mask[part], source);
    if (tail != nullptr) cc_.k(part_bits(*tail, part)).z();
    return produce(is_double ? I::kIdVmovupd : I::kIdVmovups, source);
  });
}

void VectorEmitter::store(Dtype dtype, const Mem& address, const Lanes& value, const Tail* tail) {
  if (bytes_of(dtype) < 4) {
    const Vec packed = pack(dtype, value);
    const int size = lanes() * bytes_of(dtype);
    InstId instruction = size == 8 ? I::kIdVmovq : I::kIdVmovups;
    if (tail != nullptr) {
      instruction = bytes_of(dtype) == 2 ? I::kIdVmovdqu16 : I::kIdVmovdqu8;
      cc_.k(tail->bits);
    }
    cc_.emit(instruction, address.cloneResized(size), packed);
    return;
  }
  const bool is_double = parts_of(dtype) == 2;
  if (tail != nullptr && !is_wide() && !is_double) return store_leading(address, in_register(value[0]), *tail);
  Lanes mask;
  if (tail != nullptr && !is_wide()) mask = mask_for(dtype, tail->mask);
  for (int part = 0; part < parts_of(dtype); ++part) {
    const Mem target = address.cloneAdjusted(int64_t{part} * bytes()).cloneResized(bytes());
    const Vec source = in_register(value[part]);
    if (tail != nullptr && !is_wide()) {
      cc_.emit(I::kIdVmaskmovps, target, mask[part], source);
      continue;
    }
    if (tail != nullptr) cc_.k(part_bits(*tail, part));
    cc_.emit(is_double ? I::kIdVmovupd : I::kIdVmovups, target, source);
  }
}

// AVX2's masked store takes a dozen cycles on AMD. Up to three plain ones are faster, with branches that repeat.
void VectorEmitter::store_leading(const Mem& address, const Vec& whole, const Tail& tail) {
  const Vec rest = fresh(16);
  const Gp place = cc_.newInt64();
  cc_.vmovaps(rest, whole.xmm());
  cc_.lea(place, address);
  for (const auto& [count, instruction] : {std::pair{4, I::kIdVmovups}, {2, I::kIdVmovlps}, {1, I::kIdVmovss}}) {
    if ((tail.known_count.value_or(count) & count) == 0) continue;
    const asmjit::Label skip = tail.known_count ? asmjit::Label() : cc_.newLabel();
    if (!tail.known_count) {
      cc_.test(tail.count, count);
      cc_.jz(skip);
    }
    cc_.emit(instruction, asmjit::x86::ptr(place, 0, 4 * count), rest);
    if (count > 1 && tail.known_count.value_or(1) % count != 0) {
      count == 4 ? cc_.vextractf128(rest.xmm(), whole.ymm(), 1) : cc_.vmovhlps(rest.xmm(), rest.xmm(), rest.xmm());
      cc_.add(place, 4 * count);
    }
    if (!tail.known_count) cc_.bind(skip);
  }
}

Lanes VectorEmitter::reverse(Dtype dtype, const Lanes& value) {
  const int words = parts_of(dtype);
  std::string order;
  for (int32_t word = 0; word < lanes(); ++word) {
    const int32_t source = lanes() - words - word + 2 * (word % words);
    order.append(reinterpret_cast<const char*>(&source), 4);
  }
  const Vec indices = in_register(pool(order));
  return each_part(dtype, [&](int part) { return produce(I::kIdVpermps, indices, value[words - 1 - part]); });
}

Lanes VectorEmitter::load_one(Dtype dtype, const Mem& address) {
  const Mem element = address.cloneResized(bytes_of(dtype));
  if (bytes_of(dtype) >= 4) {
    const Vec result = produce(parts_of(dtype) == 2 ? I::kIdVbroadcastsd : I::kIdVbroadcastss, element);
    return {result, result};
  }
  const Gp integer = cc_.newInt32();
  const Vec scalar = fresh(16);
  cc_.emit(is_unsigned(dtype) ? I::kIdMovzx : I::kIdMovsx, integer, element);
  cc_.emit(I::kIdVmovd, scalar, integer);
  return normalize(dtype, produce(I::kIdVpbroadcastd, scalar));
}

void VectorEmitter::store_one(Dtype dtype, const Mem& address, const Lanes& value) {
  if (bytes_of(dtype) >= 4) {
    cc_.emit(parts_of(dtype) == 2 ? I::kIdVmovsd : I::kIdVmovss, address.cloneResized(bytes_of(dtype)),
             in_register(value[0]).xmm());
    return;
  }
  const Gp bits = first_lane(value);
  if (dtype == Dtype::Bool) cc_.and_(bits, 1);
  cc_.mov(address.cloneResized(bytes_of(dtype)), resized(bits, bytes_of(dtype)));
}

Lanes VectorEmitter::broadcast(const Gp& value, Dtype dtype) {
  const Vec scalar = fresh(16);
  cc_.emit(I::kIdVmovq, scalar, value);
  const Vec result = produce(dtype == Dtype::I64 ? I::kIdVpbroadcastq : I::kIdVpbroadcastd, scalar);
  return {result, result};
}

Gp VectorEmitter::first_lane(const Lanes& value) {
  const Gp result = cc_.newInt64();
  if (value[0].isMem()) {
    cc_.mov(result, value[0].as<Mem>().cloneResized(8));
  } else {
    // Not vmovq: if the vector is spilled, asmjit would give that a memory operand, which it cannot have here.
    cc_.vpextrq(result, value[0].as<Vec>().xmm(), 0);
  }
  return result;
}

// Inserting lanes one by one is about as fast as the gather instructions, and serves every type and any address.
Vec VectorEmitter::gather_bytes(int element_bytes, int first_lane, int count,
                                absl::FunctionRef<Mem(int lane)> address) {
  if (count * element_bytes > 16) {
    const Vec low = gather_bytes(element_bytes, first_lane, count / 2, address);
    return join(low, gather_bytes(element_bytes, first_lane + count / 2, count / 2, address));
  }
  constexpr std::array<InstId, 4> kInserts{I::kIdVpinsrb, I::kIdVpinsrw, I::kIdVpinsrd, I::kIdVpinsrq};
  const Vec result = fresh(16);
  if (element_bytes < 4) cc_.vxorps(result, result, result);
  for (int lane = 0; lane < count; ++lane) {
    const Mem element = address(first_lane + lane).cloneResized(element_bytes);
    if (lane == 0 && element_bytes >= 4) {
      cc_.emit(element_bytes == 4 ? I::kIdVmovd : I::kIdVmovq, result, element);
    } else {
      cc_.emit(kInserts[asmjit::Support::ctz(element_bytes)], result, result, element, imm(lane));
    }
  }
  return result;
}

Lanes VectorEmitter::gather(Dtype dtype, absl::FunctionRef<Mem(int lane)> address) {
  const int count = lanes() / parts_of(dtype);
  const Lanes elements =
      each_part(dtype, [&](int part) { return gather_bytes(bytes_of(dtype), part * count, count, address); });
  return bytes_of(dtype) < 4 ? unpack(dtype, elements[0]) : elements;
}

/// Deals 16 bytes from each lane's address to `count` registers in turn, until they are full.
std::vector<Vec> VectorEmitter::gather_quarters(int count, int first_lane, absl::FunctionRef<Mem(int lane)> address) {
  std::vector<Vec> rows;
  for (int lane = 0; lane < count * bytes() / 16; ++lane) {
    const Mem source = address(first_lane + lane).cloneResized(16);
    if (lane < count) {
      cc_.emit(I::kIdVmovups, rows.emplace_back(fresh()).xmm(), source);
    } else {
      const Vec& row = rows[lane % count];
      cc_.emit(is_wide() ? I::kIdVinsertf32x4 : I::kIdVinsertf128, row, row, source, imm(lane / count));
    }
  }
  return rows;
}

Lanes VectorEmitter::element_of_words(Dtype dtype, const Lanes& words, int which) {
  const int unused_bits = 32 - 8 * bytes_of(dtype);
  const int bits_above = unused_bits - 8 * bytes_of(dtype) * which;
  const Lanes on_top = bits_above == 0 ? words : unary(Op::ShiftLeft, Dtype::I32, words, bits_above);
  return normalize(dtype, produce(is_unsigned(dtype) ? I::kIdVpsrld : I::kIdVpsrad, on_top[0], imm(unused_bits)));
}

std::vector<Lanes> VectorEmitter::transpose(Dtype dtype, absl::FunctionRef<Mem(int lane)> address) {
  std::vector<Lanes> columns(neighbours_of(dtype));
  if (bytes_of(dtype) < 4) {
    const Lanes words = gather(Dtype::I32, address);
    for (int which = 0; which < neighbours_of(dtype); ++which) columns[which] = element_of_words(dtype, words, which);
    return columns;
  }
  if (parts_of(dtype) == 2) {
    for (const int part : {0, 1}) {
      const std::vector<Vec> rows = gather_quarters(2, part * lanes() / 2, address);
      columns[0][part] = produce(I::kIdVunpcklpd, rows[0], rows[1]);
      columns[1][part] = produce(I::kIdVunpckhpd, rows[0], rows[1]);
    }
    return columns;
  }
  const std::vector<Vec> rows = gather_quarters(4, 0, address);
  for (const int first : {0, 2}) {
    const InstId interleave = first == 0 ? I::kIdVunpcklps : I::kIdVunpckhps;
    const Vec upper = produce(interleave, rows[0], rows[1]);
    const Vec lower = produce(interleave, rows[2], rows[3]);
    columns[first] = {produce(I::kIdVunpcklpd, upper, lower)};
    columns[first + 1] = {produce(I::kIdVunpckhpd, upper, lower)};
  }
  return columns;
}

void VectorEmitter::move(Dtype dtype, const Mem& to, const Mem& from) {
  const int size = bytes_of(dtype);
  const Gp bits = cc_.newInt64();
  cc_.emit(size < 4 ? I::kIdMovzx : I::kIdMov, resized(bits, std::max(size, 4)), from.cloneResized(size));
  cc_.mov(to.cloneResized(size), resized(bits, size));
}

}  // namespace wick::x86
