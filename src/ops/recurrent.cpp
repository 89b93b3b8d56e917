// LSTM and GRU over a sequence. A layer's input side is one product over all steps, and its state side is a loop.
// With halves, the states and all layers but the last stay in f32.
#include "ir/math.h"
#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

enum RecurrentPlace : uint8_t {
  kSequence,
  kState,
  kParameters,
  kHasBiases,
  kLayers,
  kDropoutRate,
  kTrains,
  kIsBidirectional,
  kIsBatchFirst
};

/// One direction of one layer.
struct CellWeights {
  TensorId input, state;
  TensorId input_bias = kNoTensor, state_bias = kNoTensor, projection = kNoTensor;
};

struct Network {
  Network(const Operands& operands, bool has_cell) : args(operands), is_lstm(has_cell) {
    require(!is_lstm || args.list(kState).size() == 2);
    states =
        is_lstm ? std::array{args.list(kState)[0], args.list(kState)[1]} : std::array{args.id(kState), args.id(kState)};
    input = checked(args.id(kSequence), 3);
    if (args.is_set(kIsBatchFirst)) swap_axes(input, 0, 1);
    layers = args.size(kLayers).fixed();
    directions = args.is_set(kIsBidirectional) ? 2 : 1;
    hidden = checked(states[0], 3).sizes[2];
    inner = checked(states[1], 3).sizes[2];
    require(layers > 0 && layers <= std::ssize(args.list(kParameters)) &&
                std::ssize(args.list(kParameters)) == layers * directions * weights_per_cell(),
            "the sizes do not match");
    expect(states[0], {layers * directions, input.sizes[1], hidden});
    expect(states[1], {layers * directions, input.sizes[1], inner});
    args.require_multipliable(input.dtype, input.sizes[0] * input.sizes[1] * gates(), input.sizes[2] + hidden);
    require(args.scalar(kDropoutRate).hint() == 0 || !args.is_set(kTrains) || layers == 1,
            "it applies dropout, since the module is in training mode");
  }

  [[nodiscard]] const Layout& checked(TensorId id, int rank) const {
    const Tensor& tensor = args.tensor_with_id(id);
    require(tensor.dtype == args.tensor(kSequence).dtype, "the dtypes differ");
    require(tensor.rank() == rank && !tensor.is_empty());
    return tensor;
  }
  void expect(TensorId id, const Sizes& sizes) const {
    require(std::ranges::equal(checked(id, sizes.size()).sizes, sizes), "the sizes do not match");
  }

  [[nodiscard]] Size gates() const { return (is_lstm ? 4 : 3) * inner; }
  [[nodiscard]] int64_t weights_per_cell() const {
    return (args.is_set(kHasBiases) ? 4 : 2) + (hidden != inner ? 1 : 0);
  }

  [[nodiscard]] CellWeights weights(int64_t cell) const {
    const auto ids = args.list(kParameters).subspan(cell * weights_per_cell(), weights_per_cell());
    CellWeights own{ids[0], ids[1]};
    expect(own.input, {gates(), cell < directions ? input.sizes[2] : directions * hidden});
    expect(own.state, {gates(), hidden});
    if (args.is_set(kHasBiases)) {
      expect(own.input_bias = ids[2], {gates()});
      expect(own.state_bias = ids[3], {gates()});
    }
    if (hidden != inner) expect(own.projection = ids.back(), {hidden, inner});
    return own;
  }

  /// Of each layer, with the steps first.
  [[nodiscard]] Layout output(Dtype dtype) const {
    return dense(dtype, {input.sizes[0], input.sizes[1], directions * hidden});
  }

  const Operands& args;
  bool is_lstm;
  std::array<TensorId, 2> states{};  // The hidden state and the cell's. A GRU has only one.
  Layout input;                      // With the steps first.
  int64_t layers;
  int64_t directions;
  Size hidden;  // Differs from `inner` only with a projection.
  Size inner;
};

void recurrent_shape(bool is_lstm, const Operands& args, Results& results) {
  const Network network(args, is_lstm);
  for (int64_t cell = 0; cell < network.layers * network.directions; ++cell) static_cast<void>(network.weights(cell));
  Layout& output = results.add(network.output(network.input.dtype));
  if (args.is_set(kIsBatchFirst)) swap_axes(output, 0, 1);
  for (int which = 0; which < (is_lstm ? 2 : 1); ++which)
    results.add(dense(network.input.dtype, args.tensor_with_id(network.states[which]).sizes));
}

/// Leaves out the first axis.
View slice_at(View view, Size position) {
  view.layout.offset += position * view.layout.strides[0];
  view.layout.sizes.erase(0);
  view.layout.strides.erase(0);
  return view;
}

class CellLowering {
 public:
  CellLowering(const Network& network, Lowering& l, int64_t cell)
      : n_(network), l_(l), cell_(cell), weights_(network.weights(cell)), batch_(network.input.sizes[1]) {}

  /// `rows` has one for each step and member of the batch.
  void lower(const View& rows, View output) {
    const Size steps = n_.input.sizes[0];
    const int64_t direction = cell_ % n_.directions;
    const Size step = direction == 0 ? l_.step() : steps - 1 - l_.step();
    const ir::ProductOf<View> input_side = by_weights(rows, weights_.input);
    l_.multiply(input_side);
    from_input_ = slice_at({input_side.target.buffer, dense(Dtype::F32, {steps, batch_, n_.gates()})}, step);
    output.layout = narrowed(output.layout, 2, direction * n_.hidden, n_.hidden);

    const int kinds = n_.is_lstm ? 2 : 1;
    for (int which = 0; which < kinds; ++which) {
      const View first = slice_at(l_.view_with_id(n_.states[which]), cell_);
      states_[which] = l_.stored(first.layout.sizes, [&](const Index& at) { return widen(l_.load(first, at)); });
    }
    l_.recur({rounds(slice_at(output, step)), steps});
    for (int which = 0; which < kinds; ++which)
      l_.update(slice_at(l_.unwritten_result(1 + which), cell_),
                [&](const Index& at) { return l_.load(states_[which], at); });
  }

 private:
  ir::ProductOf<View> by_weights(const View& left, TensorId id) {
    View right = l_.view_with_id(id);
    swap_axes(right.layout, 0, 1);
    return {l_.allocate(dense(Dtype::F32, {left.layout.sizes[0], right.layout.sizes[1]})), left, right};
  }

  std::vector<ir::Recurrence::Round> rounds(const View& output) {
    const ir::ProductOf<View> state_side = by_weights(states_[0], weights_.state);
    from_state_ = state_side.target;
    const auto twice = [](Value value) { return std::vector{value, value}; };
    if (!n_.is_lstm)
      return {l_.round(state_side, std::array{states_[0], output}, [&](const Index& at) { return twice(gru(at)); })};
    if (weights_.projection == kNoTensor) {
      return {l_.round(state_side, std::array{states_[1], states_[0], output}, [&](const Index& at) {
        const auto [cell, hidden] = lstm(at);
        return std::vector{cell, hidden, hidden};
      })};
    }
    const View wide = l_.allocate(states_[1].layout);
    const ir::ProductOf<View> projection = by_weights(wide, weights_.projection);
    return {l_.round(state_side, std::array{states_[1], wide},
                     [&](const Index& at) {
                       const auto [cell, hidden] = lstm(at);
                       return std::vector{cell, hidden};
                     }),
            l_.round(projection, std::array{states_[0], output},
                     [&](const Index& at) { return twice(l_.load(projection.target, at)); })};
  }

  Value side(const View& sums, TensorId bias, int gate, const Index& at) {
    const Size column = gate * n_.inner + at[1];
    const Value sum = l_.load(sums, {at[0], column});
    return bias == kNoTensor ? sum : sum + widen(l_.load(l_.view_with_id(bias), {column}));
  }
  Value input_side(int gate, const Index& at) { return side(from_input_, weights_.input_bias, gate, at); }
  Value state_side(int gate, const Index& at) { return side(from_state_, weights_.state_bias, gate, at); }
  Value both_sides(int gate, const Index& at) { return input_side(gate, at) + state_side(gate, at); }

  std::pair<Value, Value> lstm(const Index& at) {
    const Value kept = ir::sigmoid(both_sides(1, at)) * l_.load(states_[1], at);
    const Value cell = kept + ir::sigmoid(both_sides(0, at)) * ir::tanh(both_sides(2, at));
    return {cell, ir::sigmoid(both_sides(3, at)) * ir::tanh(cell)};
  }

  Value gru(const Index& at) {
    const Value candidate = ir::tanh(input_side(2, at) + state_side(2, at) * ir::sigmoid(both_sides(0, at)));
    return (l_.load(states_[0], at) - candidate) * ir::sigmoid(both_sides(1, at)) + candidate;
  }

  const Network& n_;
  Lowering& l_;
  int64_t cell_;
  CellWeights weights_;
  Size batch_;
  std::array<View, 2> states_;
  View from_input_;  // In this step.
  View from_state_;
};

void lower_recurrent(bool is_lstm, const Operands& args, Lowering& l) {
  const Network network(args, is_lstm);
  View input{l.view(kSequence).buffer, network.input};
  if (!is_contiguous(input.layout) || is_half(input.layout.dtype))
    input = l.stored(input.layout.sizes, [&](const Index& at) { return widen(l.load(input, at)); });
  for (int64_t layer = 0; layer < network.layers; ++layer) {
    const Sizes& sizes = input.layout.sizes;
    View rows{input.buffer, dense(Dtype::F32, {sizes[0] * sizes[1], sizes[2]})};
    rows.layout.offset = input.layout.offset;
    input = layer + 1 < network.layers ? l.allocate(network.output(Dtype::F32))
                                       : View{l.unwritten_result().buffer, network.output(network.input.dtype)};
    for (int64_t direction = 0; direction < network.directions; ++direction)
      CellLowering(network, l, layer * network.directions + direction).lower(rows, input);
  }
}

}  // namespace

void add_recurrent(Table& table) {
  table.add("lstm.input", std::bind_front(recurrent_shape, true), std::bind_front(lower_recurrent, true));
  table.add("gru.input", std::bind_front(recurrent_shape, false), std::bind_front(lower_recurrent, false));
}

}  // namespace wick::ops
