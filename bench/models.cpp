// Models with random weights, in the shapes of real ones.
#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/rsub.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <optional>

#include "definitions.h"

namespace wick::bench {
namespace {

struct Linear {
  at::Tensor weight;
  at::Tensor bias;

  at::Tensor operator()(const at::Tensor& x) const { return at::linear(x, weight, bias); }
};

/// GPT-2 keeps a weight as [in, out].
struct TransposedLinear {
  at::Tensor weight;
  at::Tensor bias;

  at::Tensor operator()(const at::Tensor& rows) const { return at::addmm(bias, rows, weight); }
};

/// A square convolution without bias, and then a batch norm.
struct NormedConvolution {
  at::Tensor weight;
  int64_t stride;
  at::Tensor gain, bias, mean, variance;

  at::Tensor operator()(const at::Tensor& x) const {
    const int64_t padding = weight.size(2) / 2;
    // The conversion to ONNX needs a number for each axis.
    const at::Tensor y = at::conv2d(x, weight, {}, {stride, stride}, {padding, padding}, {1, 1});
    return at::batch_norm(y, gain, bias, mean, variance, /*training=*/false, 0.1, 1e-5, /*cudnn_enabled=*/false);
  }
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

  TransposedLinear transposed_linear(int64_t in, int64_t out) {
    const double bound = 1 / std::sqrt(static_cast<double>(in));
    flops_per_row_ += 2.0 * static_cast<double>(in * out);
    return {uniform({in, out}, -bound, bound), uniform({out}, -bound, bound)};
  }

  /// A row is a pixel of the network's input, and the result's sides are `shrinkage` times shorter than the input's.
  NormedConvolution convolution(int64_t in, int64_t out, int64_t size, int64_t stride, int64_t shrinkage) {
    const auto terms = static_cast<double>(in * size * size);
    const double bound = std::sqrt(3 / terms);
    flops_per_row_ += 2 * terms * static_cast<double>(out) / static_cast<double>(shrinkage * shrinkage);
    return {.weight = uniform({out, in, size, size}, -bound, bound),
            .stride = stride,
            .gain = uniform({out}, 0.5, 1.5),
            .bias = uniform({out}, -0.1, 0.1),
            .mean = uniform({out}, -0.1, 0.1),
            .variance = uniform({out}, 0.5, 1.5)};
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

class ResidualBlock {
 public:
  /// A block that doubles the channels also halves the sides.
  ResidualBlock(Layers& layers, int64_t in, int64_t out, int64_t shrinkage)
      : first_(layers.convolution(in, out, 3, out / in, shrinkage)),
        second_(layers.convolution(out, out, 3, 1, shrinkage)) {
    if (in != out) shortcut_ = layers.convolution(in, out, 1, out / in, shrinkage);
  }

  at::Tensor operator()(const at::Tensor& x) const {
    const at::Tensor residual = second_(first_(x).relu());
    return (residual + (shortcut_ ? (*shortcut_)(x) : x)).relu();
  }

 private:
  NormedConvolution first_, second_;
  std::optional<NormedConvolution> shortcut_;
};

/// ResNet-18 up to its classifier.
class Backbone {
 public:
  static constexpr int64_t kFeatures = 512;

  explicit Backbone(Layers& layers) : stem_(layers.convolution(3, 64, 7, 2, 2)) {
    int64_t in = 64;
    for (const int64_t out : {64, 64, 128, 128, 256, 256, 512, 512}) {
      blocks_.emplace_back(layers, in, out, out / 16);
      in = out;
    }
  }

  at::Tensor operator()(const at::Tensor& image) const {
    at::Tensor x = at::max_pool2d(stem_(image).relu(), {3, 3}, {2, 2}, {1, 1}, {1, 1});
    for (const ResidualBlock& block : blocks_) x = block(x);
    return at::adaptive_avg_pool2d(x, {1, 1}).flatten(1);
  }

 private:
  NormedConvolution stem_;
  std::vector<ResidualBlock> blocks_;
};

// distilgpt2's shape.
namespace gpt2 {

constexpr int64_t kDepth = 6;
constexpr int64_t kWidth = 768;
constexpr int64_t kHeads = 12;
constexpr int64_t kHeadWidth = kWidth / kHeads;
constexpr int64_t kVocabulary = 50257;
constexpr int64_t kPositions = 1024;

class Block {
 public:
  explicit Block(Layers& layers)
      : split_(layers.transposed_linear(kWidth, 3 * kWidth)),
        merge_(layers.transposed_linear(kWidth, kWidth)),
        expand_(layers.transposed_linear(kWidth, 4 * kWidth)),
        contract_(layers.transposed_linear(4 * kWidth, kWidth)),
        attention_norm_(layers.layer_norm(kWidth)),
        output_norm_(layers.layer_norm(kWidth)) {}

  at::Tensor operator()(const at::Tensor& x, const at::Tensor& keys, const at::Tensor& values) const {
    const at::Tensor attended = x + merge_(attend(attention_norm_(x), keys, values));
    return attended + contract_(at::gelu(expand_(output_norm_(attended)), "tanh"));
  }

 private:
  [[nodiscard]] at::Tensor attend(const at::Tensor& x, const at::Tensor& keys, const at::Tensor& values) const {
    const std::vector<at::Tensor> parts = split_(x).view({1, 3 * kHeads, 1, kHeadWidth}).chunk(3, 1);
    return at::scaled_dot_product_attention(parts[0], at::cat({keys, parts[1]}, 2), at::cat({values, parts[2]}, 2))
        .reshape({1, kWidth});
  }

  TransposedLinear split_, merge_, expand_, contract_;
  LayerNorm attention_norm_, output_norm_;
};

/// A token and each layer's cached keys and values in, the next token's logits out. The cache is only read, so every
/// call does the same work, and the peers can run it.
class Decoder {
 public:
  explicit Decoder(Layers& layers)
      : words_(layers.table(kVocabulary, kWidth)),
        positions_(layers.table(kPositions, kWidth)),
        norm_(layers.layer_norm(kWidth)) {
    for (int64_t i = 0; i < kDepth; ++i) stack_.emplace_back(layers);
  }

  at::Tensor operator()(const Inputs& in) const {
    at::Tensor x = at::embedding(words_, in[0]) + positions_.select(0, in[1].size(2));
    for (size_t i = 0; i < stack_.size(); ++i) x = stack_[i](x, in[2 * i + 1], in[2 * i + 2]);
    return at::linear(norm_(x), words_);
  }

 private:
  at::Tensor words_, positions_;
  LayerNorm norm_;
  std::vector<Block> stack_;
};

}  // namespace gpt2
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

Workload resnet18() {
  constexpr int64_t kSide = 224;
  constexpr int64_t kClasses = 1000;
  Layers layers;
  const Backbone backbone(layers);
  const Linear classifier{layers.table(kClasses, Backbone::kFeatures), layers.table(1, kClasses).squeeze(0)};
  const auto inputs = [](Image size) { return Inputs{at::randn({1, 3, size.height, size.width})}; };
  Workload workload = at_sizes<Image>({{{kSide, kSide}, {192, 256}, {288, 208}}}, inputs,
                                      [=](const Inputs& in) { return classifier(backbone(in[0])); });
  layers.describe(workload, kSide * kSide);
  workload.flops += 2 * kClasses * Backbone::kFeatures;
  return workload;
}

Workload decode() {
  constexpr int64_t kCached = 100;
  Layers layers;
  const auto inputs = [](int64_t cached) {
    Inputs in{at::randint(gpt2::kVocabulary, {1}, at::kLong)};
    for (int64_t i = 0; i < 2 * gpt2::kDepth; ++i) in.push_back(at::randn({1, gpt2::kHeads, cached, gpt2::kHeadWidth}));
    return in;
  };
  Workload workload = at_sizes({kCached, kCached - 3, kCached + 7}, inputs, gpt2::Decoder(layers));
  layers.describe(workload, 1);
  workload.flops += (2 * gpt2::kVocabulary + gpt2::kDepth * 4 * (kCached + 1)) * gpt2::kWidth;  // Logits, attention.
  workload.unread_bytes = (gpt2::kPositions - 1) * gpt2::kWidth * int64_t{sizeof(float)};
  return workload;
}

}  // namespace wick::bench
