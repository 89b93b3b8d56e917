// LSTM and GRU. A layer's input side is one product over all steps.
//
// Unrolling the steps onto the tape would give each length a graph of its own, with the rest of the model in it. So
// they run in blocks whose lengths are powers of two, and each block is a graph that ends by writing its part of the
// layer's output. A few graphs then serve every length, and those before and after see the length as a plain size.
#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>

#include <array>
#include <bit>

#include "decompose/decomposition.h"
#include "trace/hook_key.h"
#include "trace/session.h"

namespace wick::detail {
namespace {

using at::Tensor;
using Tensors = std::vector<Tensor>;

constexpr uint64_t kLongestBlock = 8;

enum class CellKind : uint8_t { Lstm, Gru };

struct State {
  Tensor hidden;
  Tensor cell{};  // Of an LSTM.
};

/// One direction of one layer.
struct Cell {
  CellKind kind;
  Tensor input_weight{}, state_weight{};
  Tensor input_bias{}, state_bias{};  // Both or neither.
  Tensor projection{};

  /// The part of the gates that does not depend on the state.
  [[nodiscard]] Tensor input_side(const Tensor& x) const {
    const bool takes_both_biases = kind == CellKind::Lstm && input_bias.defined();
    return at::linear(x, input_weight, takes_both_biases ? input_bias.add(state_bias) : input_bias);
  }

  [[nodiscard]] State step(const Tensor& from_input, const State& state) const {
    return kind == CellKind::Lstm ? lstm_step(from_input, state) : gru_step(from_input, state);
  }

  [[nodiscard]] State lstm_step(const Tensor& from_input, const State& state) const {
    const Tensors gates = at::addmm(from_input, state.hidden, state_weight.t()).chunk(4, 1);
    const Tensor cell = gates[1].sigmoid().mul(state.cell).add_(gates[0].sigmoid().mul(gates[2].tanh()));
    const Tensor hidden = gates[3].sigmoid().mul(cell.tanh());
    return {projection.defined() ? hidden.mm(projection.t()) : hidden, cell};
  }

  [[nodiscard]] State gru_step(const Tensor& from_input, const State& state) const {
    const Tensors x = from_input.chunk(3, 1);
    const Tensors h = at::linear(state.hidden, state_weight, state_bias).chunk(3, 1);
    const Tensor candidate = x[2].add(h[2].mul(h[0].add(x[0]).sigmoid())).tanh();
    return {state.hidden.sub(candidate).mul_(h[1].add(x[1]).sigmoid()).add_(candidate)};
  }
};

struct Widths {
  int64_t input;
  int64_t inner;
  int64_t hidden;  // Differs from `inner` only with a projection.
};

/// `weights` are the two matrices, then the biases if there are any, then the projection if there is one.
Cell read_cell(CellKind kind, Arguments weights, bool has_biases, const Widths& widths) {
  const int64_t gates = (kind == CellKind::Lstm ? 4 : 3) * widths.inner;
  Cell cell{kind, ordinary_f32(weights[0], {gates, widths.input}), ordinary_f32(weights[1], {gates, widths.hidden})};
  if (has_biases) {
    cell.input_bias = ordinary_f32(weights[2], {gates});
    cell.state_bias = ordinary_f32(weights[3], {gates});
  }
  if (widths.hidden != widths.inner) cell.projection = ordinary_f32(weights.back(), {widths.hidden, widths.inner});
  return cell;
}

State read_state(CellKind kind, const c10::IValue& value, int64_t rank) {
  if (kind == CellKind::Gru) return {ordinary_f32(value, rank)};
  const Arguments pair = value.toListRef();
  ops::require(pair.size() == 2);
  State state{ordinary_f32(pair[0], rank), ordinary_f32(pair[1], rank)};
  ops::require(state.hidden.sizes().slice(0, rank - 1) == state.cell.sizes().slice(0, rank - 1),
               "the sizes do not match");
  return state;
}

Widths widths_of(const Tensor& input, const State& state) {
  return {input.size(-1), (state.cell.defined() ? state.cell : state.hidden).size(-1), state.hidden.size(-1)};
}

/// For tensors that have their data. To a graph, such a view is an input at another address, so where it starts is no
/// part of any guard.
template <class F>
Tensor untraced(const F& make) {
  const c10::impl::ExcludeDispatchKeyGuard guard(kHookKey);
  return make();
}

void flush() {
  Session& session = *Session::current();
  const absl::MutexLock lock(&session.mutex);
  session.flush();
}

/// Returns the steps' hidden states, and leaves the last in `state`.
Tensor run_block(const Cell& cell, const Tensor& from_input, bool is_reversed, State& state) {
  Tensors steps = from_input.unbind(0);
  for (size_t i = 0; i < steps.size(); ++i) {
    Tensor& step = steps[is_reversed ? steps.size() - 1 - i : i];
    state = cell.step(step, state);
    step = state.hidden;
  }
  return at::stack(steps);
}

/// `from_input` and `output` have their data.
State run_steps(const Cell& cell, const Tensor& from_input, bool is_reversed, State state, const Tensor& output) {
  const int64_t length = output.size(0);
  for (int64_t done = 0; done < length;) {
    const auto count = static_cast<int64_t>(std::bit_floor(std::min<uint64_t>(length - done, kLongestBlock)));
    const int64_t start = is_reversed ? length - done - count : done;
    const auto block = [&](const Tensor& all) { return untraced([&] { return all.narrow(0, start, count); }); };
    block(output).copy_(run_block(cell, block(from_input), is_reversed, state));
    done += count;
  }
  return state;
}

/// Runs a layer's one or two directions, and adds their last states to `last`, whose length tells which layer it is.
Tensor run_layer(std::span<const Cell> cells, Tensor input, const State& first, std::vector<State>& last) {
  const int64_t width = first.hidden.size(2);
  const Tensor output =
      untraced([&] { return at::empty({input.size(0), input.size(1), std::ssize(cells) * width}, input.options()); });
  Tensors from_input;
  input = input.contiguous();
  for (const Cell& cell : cells) from_input.push_back(cell.input_side(input));
  input.reset();  // The graph need not store it.
  flush();
  for (int64_t direction = 0; direction < std::ssize(cells); ++direction) {
    const auto own = [&](const Tensor& all) {
      return all.defined() ? untraced([&] { return all.select(0, std::ssize(last)); }) : all;
    };
    const Tensor part = untraced([&] { return output.narrow(2, direction * width, width); });
    last.push_back(
        run_steps(cells[direction], from_input[direction], direction == 1, {own(first.hidden), own(first.cell)}, part));
  }
  return output;
}

std::vector<Cell> read_cells(CellKind kind, Arguments args, const Tensor& input, const State& first) {
  const Arguments weights = args[2].toListRef();
  const bool has_biases = args[3].toBool();
  const int64_t directions = args[7].toBool() ? 2 : 1;
  const int64_t count = first.hidden.size(0);
  Widths widths = widths_of(input, first);
  const int64_t each = (has_biases ? 4 : 2) + (widths.hidden != widths.inner ? 1 : 0);
  ops::require(count % directions == 0 && count / directions == args[4].toInt() && std::ssize(weights) == count * each,
               "the sizes do not match");
  std::vector<Cell> cells;
  for (int64_t i = 0; i < count; ++i) {
    if (i == directions) widths.input = directions * widths.hidden;
    cells.push_back(read_cell(kind, weights.slice(i * each, each), has_biases, widths));
  }
  return cells;
}

Tensor stacked(const std::vector<State>& states, Tensor State::* member) {
  Tensors all;
  for (const State& state : states) all.push_back(state.*member);
  return at::stack(all);
}

template <CellKind kKind>
torch::jit::Stack sequence(Arguments args) {
  const Tensor& input = ordinary_f32(args[0], 3);
  const State first = read_state(kKind, args[1], 3);
  const std::vector<Cell> cells = read_cells(kKind, args, input, first);
  const bool drops_out = args[5].toDouble() != 0 && args[6].toBool() && args[4].toInt() > 1;
  const size_t directions = args[7].toBool() ? 2 : 1;
  const bool is_batch_first = args[8].toBool();
  ops::require(!drops_out, "it applies dropout, since the module is in training mode");
  ops::require(first.hidden.size(1) == input.size(is_batch_first ? 0 : 1), "the sizes do not match");

  Tensor x = is_batch_first ? input.transpose(0, 1) : input;
  std::vector<State> last;
  while (last.size() < cells.size()) {
    const c10::impl::ExcludeDispatchKeyGuard uncounted(c10::DispatchKey::ADInplaceOrView);  // Eager's have version 0.
    x = run_layer(std::span(cells).subspan(last.size(), directions), std::move(x), first, last);
  }
  if (is_batch_first) x = untraced([&] { return kKind == CellKind::Lstm ? x.transpose(0, 1) : x.transpose_(0, 1); });
  if (kKind == CellKind::Gru) return {x, stacked(last, &State::hidden)};
  return {x, stacked(last, &State::hidden), stacked(last, &State::cell)};
}

template <CellKind kKind>
torch::jit::Stack single_step(Arguments args) {
  const Tensor& input = ordinary_f32(args[0], 2);
  const State state = read_state(kKind, args[1], 2);
  const Widths widths = widths_of(input, state);
  ops::require(state.hidden.size(0) == input.size(0) && widths.hidden == widths.inner, "the sizes do not match");
  const auto is_given = [](const c10::IValue& bias) { return bias.isTensor() && bias.toTensor().defined(); };
  const Cell cell = read_cell(kKind, args.slice(2), is_given(args[4]) || is_given(args[5]), widths);
  const State next = cell.step(cell.input_side(input), state);
  if (kKind == CellKind::Gru) return {next.hidden};
  return {next.hidden, next.cell};
}

constexpr auto kRecurrentDecompositions = std::to_array<Decomposition>({
    {"lstm.input", sequence<CellKind::Lstm>},
    {"gru.input", sequence<CellKind::Gru>},
    {"lstm_cell", single_step<CellKind::Lstm>},
    {"gru_cell", single_step<CellKind::Gru>},
});

}  // namespace

std::span<const Decomposition> recurrent_decompositions() { return kRecurrentDecompositions; }

}  // namespace wick::detail
