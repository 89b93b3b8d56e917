// Programs of any length whose indices or sizes would swell with each step, if nothing bounded them.
#pragma once

#include <ATen/ATen.h>
#include <wick/wick.h>

#include <array>
#include <vector>

namespace wick::test {

struct LongProgram {
  using Tensors = std::vector<at::Tensor>;

  const char* name;
  Tensors (*arguments)(int64_t steps, int64_t size);
  at::Tensor (*run)(const Tensors& arguments, int64_t steps);
};

/// How a program's sizes reach the compiler.
struct Regime {
  const char* name;
  Dynamic dynamic;
  bool follows_other_size;
};

inline constexpr std::array kRegimes{Regime{"static", Dynamic::Auto, false}, Regime{"changed", Dynamic::Auto, true},
                                     Regime{"always", Dynamic::Always, false}};

namespace long_programs {

using at::Tensor;
using Tensors = std::vector<Tensor>;

inline Tensors equal_parts(int64_t steps, int64_t size) {
  Tensors parts(steps);
  for (Tensor& part : parts) part = at::rand({size, 64});
  return parts;
}

inline Tensors ragged_parts(int64_t steps, int64_t size) {
  Tensors parts;
  parts.reserve(steps);
  for (int64_t step = 0; step < steps; ++step) parts.push_back(at::rand({size + step % 7, 64}));
  return parts;
}

inline Tensors matrix(int64_t /*steps*/, int64_t size) { return {at::rand({15 * size, 77})}; }
inline Tensors rows(int64_t /*steps*/, int64_t size) { return {at::rand({64, 16 * size})}; }
inline Tensors short_row(int64_t /*steps*/, int64_t size) { return {at::rand({size})}; }
inline Tensors images(int64_t /*steps*/, int64_t size) { return {at::rand({2, 24, size + 3, size + 3})}; }
inline Tensors sequence(int64_t steps, int64_t size) { return {at::rand({steps, size, 16}), at::randn({64, 16}) / 8}; }
inline Tensors segments(int64_t steps, int64_t size) { return {at::rand({steps * size + steps / 2, 8})}; }

inline Tensor softmax_by_segment(const Tensors& in, int64_t steps) {
  std::vector<int64_t> lengths(steps);
  for (int64_t step = 0; step < steps; ++step) lengths[step] = in[0].size(0) / steps + step % 2;
  Tensors parts = in[0].split_with_sizes(lengths);
  for (Tensor& part : parts) part = part.softmax(0);
  return at::cat(parts);
}

inline Tensor lstm_then_stack(const Tensors& in, int64_t steps) {
  Tensor hidden = at::zeros_like(in[0][0]);
  Tensor cell = hidden;
  Tensors all;
  for (int64_t step = 0; step < steps; ++step) {
    const Tensors gates = at::linear(in[0][step] + hidden, in[1]).chunk(4, 1);
    cell = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
    hidden = all.emplace_back(gates[3].sigmoid() * cell.tanh());
  }
  return at::stack(all);
}

inline Tensor fill_rows(const Tensors& in, int64_t steps) {
  const Tensor out = at::empty({steps, in[0].size(1)});
  for (int64_t step = 0; step < steps; ++step) out[step].copy_(in[0][step % 64] * 2);
  return out;
}

inline Tensor keep_appending(const Tensors& in, int64_t steps) {
  Tensor x = in[0];
  for (int64_t step = 0; step < steps; ++step) x = at::cat({x, in[0] * step});
  return x;
}

inline Tensor transpose(const Tensor& x) { return x.t().reshape(x.sizes()) + 1; }
inline Tensor shuffle(const Tensor& x) {
  return x.view({2, 3, 8, x.size(2), x.size(3)}).transpose(1, 2).reshape(x.sizes()) * 1.01;
}
inline Tensor shift(const Tensor& x) { return at::constant_pad_nd(x, {1, 0}).slice(1, 0, -1) + 1; }
inline Tensor roll(const Tensor& x) { return x.roll({2, 3}, {0, 1}) + 1; }
inline Tensor grow_softmax(const Tensor& x) { return at::constant_pad_nd(x, {0, 1}).softmax(0); }
inline Tensor grow_centred(const Tensor& x) { return at::constant_pad_nd(x - x.amax(), {0, 1}, 2); }

template <Tensor (*step)(const Tensor&)>
Tensor repeated(const Tensors& in, int64_t steps) {
  Tensor x = in[0];
  while (steps-- > 0) x = step(x);
  return x;
}

inline constexpr std::array kAll{
    LongProgram{"stack", equal_parts, [](const Tensors& in, int64_t) { return at::stack(in) * 2; }},
    LongProgram{"ragged_cat", ragged_parts, [](const Tensors& in, int64_t) { return at::cat(in) * 2; }},
    LongProgram{"split_softmax_cat", segments, softmax_by_segment},
    LongProgram{"lstm_stack", sequence, lstm_then_stack},
    LongProgram{"transpose_reshape", matrix, repeated<transpose>},
    LongProgram{"channel_shuffle", images, repeated<shuffle>},
    LongProgram{"pad_slice", rows, repeated<shift>},
    LongProgram{"growing_cat", short_row, keep_appending},
    LongProgram{"fill_rows", rows, fill_rows},
    LongProgram{"roll", rows, repeated<roll>},
    LongProgram{"growing_softmax", short_row, repeated<grow_softmax>},
    LongProgram{"growing_amax", short_row, repeated<grow_centred>},
};

}  // namespace long_programs
}  // namespace wick::test
