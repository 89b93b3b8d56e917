// DLRM with random weights: a network for the dense features, bags of embeddings, their dot products, and a network on
// top.
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tril_indices.h>

#include <cmath>

#include "definitions.h"

namespace wick::bench {
namespace {

constexpr int64_t kDenseFeatures = 13;
constexpr int64_t kTables = 26;
constexpr int64_t kTableRows = 10'000;
constexpr int64_t kFeatureWidth = 64;
constexpr int64_t kRowsInBag = 8;
constexpr int64_t kRequests = 128;

using Perceptron = std::vector<std::pair<at::Tensor, at::Tensor>>;

Perceptron perceptron(const std::vector<int64_t>& widths) {
  Perceptron layers;
  for (size_t layer = 1; layer < widths.size(); ++layer) {
    const double bound = std::sqrt(3.0 / static_cast<double>(widths[layer - 1]));
    layers.emplace_back((at::rand({widths[layer], widths[layer - 1]}) * 2 - 1) * bound, at::rand({widths[layer]}) / 10);
  }
  return layers;
}

at::Tensor through(const Perceptron& layers, at::Tensor x) {
  for (const auto& layer : layers) x = at::linear(&layer == layers.data() ? x : x.relu(), layer.first, layer.second);
  return x;
}

}  // namespace

Workload dlrm() {
  const at::Tensor corners = at::tril_indices(kTables + 1, kTables + 1, -1);
  const at::Tensor pairs = corners[0] * (kTables + 1) + corners[1];
  const Perceptron bottom = perceptron({kDenseFeatures, 512, 256, kFeatureWidth});
  const Perceptron top = perceptron({kFeatureWidth + pairs.numel(), 512, 256, 1});
  std::vector<at::Tensor> tables(kTables);
  for (at::Tensor& table : tables) table = (at::rand({kTableRows, kFeatureWidth}) - 0.5) / 4;

  const auto inputs = [](int64_t requests) {
    return Inputs{at::rand({requests, kDenseFeatures}),
                  at::randint(kTableRows, {kTables, requests * kRowsInBag}, at::kLong),
                  at::arange(requests) * kRowsInBag};
  };
  Workload workload = at_sizes({kRequests, 77, 200}, inputs, [=](const Inputs& in) {
    std::vector<at::Tensor> features{through(bottom, in[0]).relu()};
    for (int64_t table = 0; table < kTables; ++table) {
      // The conversion to ONNX knows only the overload with a padding index.
      features.push_back(
          std::get<0>(at::embedding_bag(tables[table], in[1][table], in[2], false, 0, false, {}, false, std::nullopt)));
    }
    const at::Tensor all = at::stack(features, 1);
    return through(top, at::cat({features[0], all.bmm(all.transpose(1, 2)).flatten(1).index_select(1, pairs)}, 1))
        .sigmoid();
  });
  workload.weights = tables;
  workload.weights.push_back(pairs);
  workload.flops = 2.0 * kRequests * (kTables + 1) * (kTables + 1) * kFeatureWidth;
  for (const Perceptron* layers : {&bottom, &top}) {
    for (const auto& [matrix, bias] : *layers) {
      workload.weights.insert(workload.weights.end(), {matrix, bias});
      workload.flops += 2.0 * kRequests * static_cast<double>(matrix.numel());
    }
  }
  workload.unread_bytes = kTables * (kTableRows - kRequests * kRowsInBag) * kFeatureWidth * int64_t{sizeof(float)};
  return workload;
}

}  // namespace wick::bench
