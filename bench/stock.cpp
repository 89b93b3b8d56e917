// LibTorch's own modules, with the weights that they start with.
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/rnn.h>
#include <torch/nn/modules/transformercoder.h>

#include "definitions.h"

namespace wick::bench {
namespace {

namespace nn = torch::nn;

constexpr int64_t kModelWidth = 256;
constexpr int64_t kHeadCount = 8;
constexpr int64_t kLayers = 2;
constexpr int64_t kLength = 64;

/// Gives the workload the module's weights, and the arithmetic of sending `rows` rows through each of its matrices.
void adopt(nn::Module& module, int64_t rows, Workload& workload) {
  module.eval();
  for (const at::Tensor& buffer : module.buffers()) workload.weights.push_back(buffer);
  for (const at::Tensor& parameter : module.parameters()) {
    workload.weights.push_back(parameter);
    if (parameter.dim() > 1) workload.flops += 2.0 * static_cast<double>(rows * parameter.numel());
  }
}

template <class Module, class Options>
Workload recurrent(Options options) {
  const Module module(options.num_layers(kLayers));
  const auto inputs = [](int64_t batch) { return Inputs{at::randn({kLength, batch, kModelWidth})}; };
  Workload workload = at_sizes({1, 2, 3}, inputs,  //
                               [net = module.ptr()](const Inputs& in) { return std::get<0>(net->forward(in[0])); });
  adopt(*module.ptr(), kLength, workload);
  workload.measured_at_one = true;
  return workload;
}

nn::TransformerEncoder make_encoder() {
  return nn::TransformerEncoder(nn::TransformerEncoderOptions(
      nn::TransformerEncoderLayerOptions(kModelWidth, kHeadCount).dim_feedforward(4 * kModelWidth), kLayers));
}

/// `batch_axis` is 0 or 1.
Workload encoder_workload(nn::Module& encoder, int64_t batch_axis, const Function& function) {
  const auto inputs = [=](int64_t length) { return Inputs{at::randn({length, kModelWidth}).unsqueeze(batch_axis)}; };
  Workload workload = at_sizes({kLength, kLength - 3, kLength + 7}, inputs, function);
  adopt(encoder, kLength, workload);
  workload.flops += kLayers * 4 * kLength * kLength * kModelWidth;  // Attention's two products.
  return workload;
}

at::Tensor fused_layer(const nn::TransformerEncoderLayerImpl& layer, const at::Tensor& x) {
  const nn::MultiheadAttentionImpl& attention = *layer.self_attn;
  return at::_transformer_encoder_layer_fwd(
      x, kModelWidth, kHeadCount, attention.in_proj_weight, attention.in_proj_bias, attention.out_proj->weight,
      attention.out_proj->bias, /*use_gelu=*/false,
      /*norm_first=*/false, 1e-5, layer.norm1->weight, layer.norm1->bias, layer.norm2->weight, layer.norm2->bias,
      layer.linear1->weight, layer.linear1->bias, layer.linear2->weight, layer.linear2->bias);
}

struct Unit {
  std::shared_ptr<nn::Conv2dImpl> convolution;
  std::shared_ptr<nn::BatchNorm2dImpl> norm;
};

/// MobileNet's first version, up to its classifier.
std::vector<Unit> mobilenet() {
  std::vector<Unit> units;
  const auto add = [&](int64_t in, int64_t out, int64_t size, int64_t stride, int64_t groups) {
    const nn::Conv2d convolution(
        nn::Conv2dOptions(in, out, size).stride(stride).padding(size / 2).groups(groups).bias(false));
    convolution->weight.data().mul_(2.5);  // Or the activations would fade to nothing.
    units.push_back({convolution.ptr(), nn::BatchNorm2d(out).ptr()});
  };
  int64_t in = 32;
  add(3, in, 3, 2, 1);
  for (const int64_t out : {64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024}) {
    add(in, in, 3, out > in && in > 32 ? 2 : 1, in);
    add(in, out, 1, 1, 1);
    in = out;
  }
  return units;
}

}  // namespace

Workload stock_lstm() { return recurrent<nn::LSTM>(nn::LSTMOptions(kModelWidth, kModelWidth)); }
Workload stock_gru() { return recurrent<nn::GRU>(nn::GRUOptions(kModelWidth, kModelWidth)); }

Workload stock_encoder() {
  const auto encoder = make_encoder().ptr();
  return encoder_workload(*encoder, 1, [=](const Inputs& in) { return encoder->forward(in[0]); });
}

Workload python_encoder() {
  const auto encoder = make_encoder().ptr();
  return encoder_workload(*encoder, 0, [=](const Inputs& in) {
    at::Tensor x = in[0];
    for (const auto& layer : *encoder->layers) x = fused_layer(*layer->as<nn::TransformerEncoderLayer>(), x);
    return x;
  });
}

Workload depthwise_network() {
  const std::vector<Unit> units = mobilenet();
  const auto inputs = [](Image size) { return Inputs{at::randn({1, 3, size.height, size.width})}; };
  Workload workload = at_sizes<Image>({{{224, 224}, {192, 256}, {288, 208}}}, inputs, [=](const Inputs& in) {
    at::Tensor x = in[0];
    for (const Unit& unit : units) x = at::relu6(unit.norm->forward(unit.convolution->forward(x)));
    return x.mean({2, 3});
  });
  int64_t side = 224;
  for (const Unit& unit : units) {
    side /= unit.convolution->options.stride()->at(0);
    adopt(*unit.convolution, side * side, workload);
    adopt(*unit.norm, 0, workload);
  }
  return workload;
}

}  // namespace wick::bench
