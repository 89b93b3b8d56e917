// One step of an LSTM or a GRU.
#include <ATen/ops/addmm.h>
#include <ATen/ops/linear.h>

#include <array>

#include "decompose/decomposition.h"

namespace wick::detail {
namespace {

using at::Tensor;
using Tensors = std::vector<Tensor>;

/// The arguments are the input, the state, two matrices, and two biases or none.
struct Cell {
  Cell(Arguments args, const c10::IValue& hidden_state, int64_t gate_count)
      : input(ordinary_real(args[0], 2)), hidden(ordinary_real(hidden_state, 2)) {
    ops::require(hidden.size(0) == input.size(0), "the sizes do not match");
    require_dtype_of(input, args);
    const int64_t gates = gate_count * hidden.size(1);
    input_weight = ordinary_real(args[2], {gates, input.size(1)});
    state_weight = ordinary_real(args[3], {gates, hidden.size(1)});
    const auto is_given = [](const c10::IValue& bias) { return bias.isTensor() && bias.toTensor().defined(); };
    if (!is_given(args[4]) && !is_given(args[5])) return;
    input_bias = ordinary_real(args[4], {gates});
    state_bias = ordinary_real(args[5], {gates});
  }

  Tensor input, hidden;
  Tensor input_weight, state_weight;
  Tensor input_bias, state_bias;
};

torch::jit::Stack lstm_step(Arguments args) {
  const Arguments state = args[1].toListRef();
  ops::require(state.size() == 2);
  const Cell c(args, state[0], 4);
  require_dtype_of(c.input, state);
  const Tensor& before = ordinary_real(state[1], {c.hidden.size(0), c.hidden.size(1)});
  const Tensor from_input =
      at::linear(c.input, c.input_weight, c.input_bias.defined() ? c.input_bias.add(c.state_bias) : Tensor());
  const Tensors gates = at::addmm(from_input, c.hidden, c.state_weight.t()).chunk(4, 1);
  const Tensor cell = gates[1].sigmoid().mul(before).add_(gates[0].sigmoid().mul(gates[2].tanh()));
  return {gates[3].sigmoid().mul(cell.tanh()), cell};
}

torch::jit::Stack gru_step(Arguments args) {
  const Cell c(args, args[1], 3);
  const Tensors x = at::linear(c.input, c.input_weight, c.input_bias).chunk(3, 1);
  const Tensors h = at::linear(c.hidden, c.state_weight, c.state_bias).chunk(3, 1);
  const Tensor candidate = x[2].add(h[2].mul(h[0].add(x[0]).sigmoid())).tanh();
  return {c.hidden.sub(candidate).mul_(h[1].add(x[1]).sigmoid()).add_(candidate)};
}

constexpr auto kRecurrentDecompositions =
    std::to_array<Decomposition>({{"lstm_cell", lstm_step}, {"gru_cell", gru_step}});

}  // namespace

std::span<const Decomposition> recurrent_decompositions() { return kRecurrentDecompositions; }

}  // namespace wick::detail
