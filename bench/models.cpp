// Models with random weights, in the shapes of real ones.
#include <ATen/ops/arange.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/rsub.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "workload.h"

namespace wick::bench {
namespace {

struct Linear {
  at::Tensor weight;
  at::Tensor bias;

  at::Tensor operator()(const at::Tensor& x) const { return at::linear(x, weight, bias); }
};

struct LayerNorm {
  at::Tensor weight;
  at::Tensor bias;

  at::Tensor operator()(const at::Tensor& x) const { return at::layer_norm(x, weight.sizes(), weight, bias); }
};

/// Makes layers, and keeps account of their weights.
class Layers {
 public:
  Linear linear(int64_t in, int64_t out) {
    const double bound = 1 / std::sqrt(static_cast<double>(in));
    flops_per_row_ += 2.0 * static_cast<double>(in * out);
    return {uniform({out, in}, -bound, bound), uniform({out}, -bound, bound)};
  }

  LayerNorm layer_norm(int64_t width) { return {uniform({width}, 0.5, 1.5), uniform({width}, -0.1, 0.1)}; }

  at::Tensor table(int64_t rows, int64_t width) { return uniform({rows, width}, -1, 1); }

  /// Gives the workload the weights, and the arithmetic of sending `rows` rows through every linear layer.
  void describe(Workload& workload, int64_t rows) const {
    workload.weights = weights_;
    workload.flops = flops_per_row_ * static_cast<double>(rows);
  }

 private:
  at::Tensor uniform(at::IntArrayRef sizes, double low, double high) {
    return weights_.emplace_back(at::rand(sizes) * (high - low) + low);
  }

  std::vector<at::Tensor> weights_;
  double flops_per_row_ = 0;
};

// MiniLM's shape.
constexpr int64_t kDepth = 6;
constexpr int64_t kWidth = 384;
constexpr int64_t kHeads = 12;
constexpr int64_t kHeadWidth = kWidth / kHeads;
constexpr int64_t kVocabulary = 30522;
constexpr int64_t kPositions = 512;
constexpr int64_t kSegments = 2;

class EncoderLayer {
 public:
  explicit EncoderLayer(Layers& layers)
      : query_(layers.linear(kWidth, kWidth)),
        key_(layers.linear(kWidth, kWidth)),
        value_(layers.linear(kWidth, kWidth)),
        merge_(layers.linear(kWidth, kWidth)),
        expand_(layers.linear(kWidth, 4 * kWidth)),
        contract_(layers.linear(4 * kWidth, kWidth)),
        attention_norm_(layers.layer_norm(kWidth)),
        output_norm_(layers.layer_norm(kWidth)) {}

  at::Tensor operator()(const at::Tensor& x, const at::Tensor& penalty) const {
    const at::Tensor attended = attention_norm_(x + merge_(attend(x, penalty)));
    return output_norm_(attended + contract_(at::gelu(expand_(attended))));
  }

 private:
  [[nodiscard]] at::Tensor attend(const at::Tensor& x, const at::Tensor& penalty) const {
    const auto heads = [&](const Linear& projection) {
      return projection(x).view({x.size(0), x.size(1), kHeads, kHeadWidth}).transpose(1, 2);
    };
    const at::Tensor scores = heads(query_).matmul(heads(key_).transpose(2, 3)) / std::sqrt(double{kHeadWidth});
    return (scores + penalty).softmax(-1).matmul(heads(value_)).transpose(1, 2).reshape(x.sizes());
  }

  Linear query_, key_, value_, merge_, expand_, contract_;
  LayerNorm attention_norm_, output_norm_;
};

/// Token ids and a mask in, the mean of the unmasked tokens' states out.
class Encoder {
 public:
  explicit Encoder(Layers& layers)
      : words_(layers.table(kVocabulary, kWidth)),
        positions_(layers.table(kPositions, kWidth)),
        segments_(layers.table(kSegments, kWidth)),
        norm_(layers.layer_norm(kWidth)) {
    for (int64_t i = 0; i < kDepth; ++i) stack_.emplace_back(layers);
  }

  at::Tensor operator()(const Inputs& in) const {
    const at::Tensor& mask = in[1];
    const at::Tensor penalty = at::rsub(mask.unsqueeze(1).unsqueeze(1), 1.0) * -10000.0;
    at::Tensor x = embed(in[0]);
    for (const EncoderLayer& layer : stack_) x = layer(x, penalty);
    return (x * mask.unsqueeze(2)).sum(1) / mask.sum(1, /*keepdim=*/true);
  }

 private:
  [[nodiscard]] at::Tensor embed(const at::Tensor& ids) const {
    return norm_(at::embedding(words_, ids) + at::embedding(positions_, at::arange(ids.size(1), at::kLong)) +
                 at::embedding(segments_, at::zeros_like(ids)));
  }

  at::Tensor words_, positions_, segments_;
  LayerNorm norm_;
  std::vector<EncoderLayer> stack_;
};

}  // namespace

Workload mlp() {
  Layers layers;
  const Linear first = layers.linear(256, 256);
  const Linear second = layers.linear(256, 256);
  const Linear last = layers.linear(256, 10);
  const auto inputs = [](int64_t batch) { return Inputs{at::randn({batch, 256})}; };
  Workload workload = at_sizes({1, 2, 3}, inputs,  //
                               [=](const Inputs& in) { return last(second(first(in[0]).relu()).relu()); });
  layers.describe(workload, 1);
  workload.measured_at_one = true;
  return workload;
}

Workload lstm() {
  constexpr int64_t kSteps = 32;
  Layers layers;
  const Linear from_input = layers.linear(256, 4 * int64_t{256});
  const Linear from_state = layers.linear(256, 4 * int64_t{256});
  const auto inputs = [](int64_t batch) {
    return Inputs{at::randn({kSteps, batch, 256}), at::randn({batch, 256}), at::randn({batch, 256})};
  };
  Workload workload = at_sizes({1, 2, 3}, inputs, [=](const Inputs& in) {
    at::Tensor state = in[1];
    at::Tensor cell = in[2];
    for (const at::Tensor& step : in[0].unbind(0)) {
      const std::vector<at::Tensor> gates = (from_input(step) + from_state(state)).chunk(4, 1);
      cell = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
      state = gates[3].sigmoid() * cell.tanh();
    }
    return state;
  });
  layers.describe(workload, kSteps);
  workload.measured_at_one = true;
  return workload;
}

Workload bert(int64_t length) {
  Layers layers;
  const auto inputs = [](int64_t tokens) {
    const at::Tensor mask = at::arange(tokens) < tokens - tokens / 8;
    return Inputs{at::randint(kVocabulary, {1, tokens}, at::kLong), mask.to(at::kFloat).unsqueeze(0)};
  };
  Workload workload = at_sizes({length, length - 3, length + 7}, inputs, Encoder(layers));
  layers.describe(workload, length);
  workload.flops += static_cast<double>(kDepth * 4 * length * length * kWidth);  // Attention's two products.
  const int64_t unread_rows = (kVocabulary - length) + (kPositions - length) + (kSegments - 1);
  workload.unread_bytes = unread_rows * kWidth * int64_t{sizeof(float)};
  return workload;
}

}  // namespace wick::bench
