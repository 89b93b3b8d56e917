// Models that were not written for wick: LibTorch's own modules, and TorchScript files exported from Python.
#include <ATen/ATen.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/rnn.h>
#include <torch/nn/modules/transformercoder.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

namespace nn = torch::nn;
using at::Tensor;
using Catch::Matchers::ContainsSubstring;

template <class F>
void check_wholly_compiled(const Compiled<F>& fast) {
  INFO(fast.explain());
  CHECK(fast.stats().compiled_ops > 0);
  CHECK(fast.stats().graph_breaks == 0);
  CHECK(fast.stats().fallback_ops == 0);
  if (generates_code()) CHECK(fast.stats().reference_runs == 0);
}

/// The message that a call throws, or nothing.
std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  }
  return "";
}

Tensors flattened(const std::tuple<Tensor, std::tuple<Tensor, Tensor>>& results) {
  return {std::get<0>(results), std::get<0>(std::get<1>(results)), std::get<1>(std::get<1>(results))};
}

/// The weights of Python's nn.TransformerEncoderLayer, which calls the two fused operators.
struct FusedLayer {
  static constexpr int64_t kWidth = 12;
  static constexpr int64_t kHeads = 3;

  static Tensor draw(at::IntArrayRef sizes) { return at::randn(sizes) * 0.3; }

  [[nodiscard]] Tensor encode(const Tensor& x, const std::optional<Tensor>& mask, std::optional<int64_t> mask_type,
                              bool uses_gelu = false, bool norms_first = false) const {
    return at::_transformer_encoder_layer_fwd(x, kWidth, kHeads, split, split_bias, merge, bias[0], uses_gelu,
                                              norms_first, 1e-3, bias[1] + 1, bias[2], bias[3] + 1, bias[4], expand,
                                              expand_bias, contract, bias[5], mask, mask_type);
  }

  Tensor split = draw({3 * kWidth, kWidth}), split_bias = draw({3 * kWidth}), merge = draw({kWidth, kWidth});
  Tensor expand = draw({19, kWidth}), expand_bias = draw({19}), contract = draw({kWidth, 19});
  Tensor bias = draw({6, kWidth});
};

/// For a batch of 2 and a length of 5. One query, or one whole text, sees no key.
Tensor mask_of_type(int64_t type) {
  const std::array<std::vector<int64_t>, 3> sizes{{{5, 5}, {2, 5}, {2, FusedLayer::kHeads, 5, 5}}};
  const Tensor mask = at::rand(sizes.at(type)) < 0.4;
  mask.select(-1, 0).fill_(false);
  mask.view({-1, 5})[1].fill_(true);
  return mask;
}

std::vector<std::vector<c10::IValue>> read_samples(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  REQUIRE(file.is_open());
  const c10::IValue lists = torch::jit::pickle_load({std::istreambuf_iterator<char>(file), {}});
  std::vector<std::vector<c10::IValue>> samples;
  for (const c10::IValue& list : lists.toListRef()) samples.push_back(list.toListRef().vec());
  return samples;
}

void check_exported(const std::filesystem::path& path) {
  const auto samples = read_samples(std::filesystem::path(path).replace_extension("inputs"));
  REQUIRE(samples.size() >= 3);
  torch::jit::Module module = torch::jit::load(path.string());
  const c10::InferenceMode inference;
  const auto as_it_is = wick::compile(module);
  const auto frozen = wick::compile(module, {.freeze_weights = true});
  for (const auto& sample : samples) {
    CAPTURE(path, sample[0].toTensor().sizes());
    const Tensor expected = detail::call_model(module, sample).toTensor();
    for (const auto& fast : {as_it_is, frozen}) {
      const Tensor actual = fast(sample).toTensor();
      REQUIRE(actual.sizes() == expected.sizes());
      CHECK(actual.strides() == expected.strides());
      CHECK((actual - expected).abs().max().item<float>() <= 1e-4 * expected.abs().max().item<float>());
    }
  }
  CAPTURE(path);
  check_wholly_compiled(as_it_is);
  check_wholly_compiled(frozen);
}

}  // namespace

TEST_CASE("nn::LSTM and nn::GRU match eager", "[modules]") {
  const auto [layers, is_bidirectional, is_batch_first, has_bias, projection, length, batch] =
      GENERATE(table<int64_t, bool, bool, bool, int64_t, int64_t, int64_t>({
          {1, false, false, true, 0, 1, 1},
          {2, false, true, true, 0, 19, 3},
          {2, true, false, false, 0, 7, 1},
          {3, true, true, true, 4, 10, 2},
          {1, false, true, false, 4, 3, 1},
      }));
  const bool is_frozen = GENERATE(false, true);
  CAPTURE(layers, is_bidirectional, is_batch_first, has_bias, projection, length, batch, is_frozen);
  nn::LSTM lstm(nn::LSTMOptions(5, 9)
                    .num_layers(layers)
                    .bidirectional(is_bidirectional)
                    .batch_first(is_batch_first)
                    .bias(has_bias)
                    .proj_size(projection));
  nn::GRU gru(nn::GRUOptions(5, 9)
                  .num_layers(layers)
                  .bidirectional(is_bidirectional)
                  .batch_first(is_batch_first)
                  .bias(has_bias));
  const c10::InferenceMode inference;
  const Tensor x = is_batch_first ? at::randn({batch, length, 5}) : at::randn({length, batch, 5});
  const Tensor cell = at::randn({layers * (is_bidirectional ? 2 : 1), batch, 9});
  const Tensor hidden = cell.narrow(2, 0, projection > 0 ? projection : 9).flip(2);

  const auto fast_lstm = wick::compile(lstm, {.freeze_weights = is_frozen});
  CHECK(difference(flattened(fast_lstm(x)), flattened(lstm(x))).empty());
  CHECK(difference(flattened(fast_lstm(x, std::tuple(hidden, cell))), flattened(lstm(x, std::tuple(hidden, cell))))
            .empty());
  check_wholly_compiled(fast_lstm);

  const auto fast_gru = test::compile(gru, {.freeze_weights = is_frozen});
  CHECK_THAT(fast_gru, MatchesEagerOn(x));
  CHECK_THAT(fast_gru, MatchesEagerOn(x, cell));
  check_wholly_compiled(fast_gru);
}

TEST_CASE("one graph serves a recurrent layer at every length", "[modules]") {
  nn::GRU gru(nn::GRUOptions(5, 9).bidirectional(true));
  const c10::InferenceMode inference;
  const auto fast = test::compile([&](const Tensor& x) { return std::get<0>(gru(x.sin())).mean(0); });
  for (int64_t length = 2; length < 60; ++length) CHECK_THAT(fast, MatchesEagerOn(at::randn({length, 2, 5})));
  CHECK(fast.stats().compiles == 2);
  CHECK(fast.is_whole());
}

TEST_CASE("a NaN spreads through a recurrent layer as in eager", "[modules]") {
  nn::LSTM lstm(5, 9);
  nn::GRU gru(5, 9);
  const c10::InferenceMode inference;
  const Tensor x = at::randn({6, 3, 5});
  x[2][0][1] = NAN;
  x[3][1][4] = INFINITY;
  CHECK(difference(flattened(wick::compile(lstm)(x)), flattened(lstm(x))).empty());
  CHECK_THAT(test::compile(gru), MatchesEagerOn(x));
}

TEST_CASE("recurrent cells match eager, versions included", "[modules]") {
  const bool has_bias = GENERATE(false, true);
  nn::LSTMCell lstm_cell(nn::LSTMCellOptions(5, 9).bias(has_bias));
  nn::GRUCell gru_cell(nn::GRUCellOptions(5, 9).bias(has_bias));
  nn::LSTM lstm(nn::LSTMOptions(5, 9).batch_first(true));
  nn::GRU gru(5, 9);
  const at::NoGradGuard no_grad;
  const auto cells = test::compile([&](const Tensor& x, const Tensor& state) {
    const auto [hidden, cell] = lstm_cell(x, std::tuple(state, state));
    return Tensors{hidden, cell, gru_cell(x, state)};
  });
  CHECK_THAT(cells, MatchesEagerOn(at::randn({1, 5}), at::randn({1, 9})));
  CHECK_THAT(cells, MatchesEagerOn(at::randn({5, 3}).t(), at::randn({9, 3}).t()));
  CHECK(cells.is_whole());

  const auto versions = [&](const Tensor& x) {
    Tensors results = cells.original(x[0], at::ones({3, 9}));
    append_to(results, flattened(lstm(x)));
    append_to(results, gru(x));
    std::vector<int64_t> all;
    for (const Tensor& result : results) all.push_back(result._version());
    return all;
  };
  const Tensor x = at::randn({2, 3, 5});
  CHECK(wick::compile(versions)(x) == versions(x));
}

TEST_CASE("an unusual recurrent call is eager's", "[modules]") {
  nn::GRU gru(nn::GRUOptions(5, 9).num_layers(2).dropout(0.5));
  const auto fast = wick::compile(gru);
  const Tensor x = at::randn({4, 2, 5});
  const Tensor state = at::randn({2, 2, 9});
  SECTION("dropout") {
    const c10::InferenceMode inference;
    at::manual_seed(1);
    const Tensor expected = std::get<0>(gru(x, state));
    at::manual_seed(1);
    CHECK(std::get<0>(fast(x, state)).equal(expected));
    CHECK_THAT(fast.explain().fallbacks.at(0).what, ContainsSubstring("dropout"));
  }
  SECTION("autograd") {
    gru->eval();
    const CapturedLog warnings;
    std::get<0>(fast(x, state)).sum().backward();
    CHECK(gru->parameters()[0].grad().defined());
  }
  SECTION("another dtype") {
    gru->eval();
    gru->to(at::kDouble);
    const c10::InferenceMode inference;
    const auto call = [&](auto& f) { return std::get<0>(f(x.to(at::kDouble), state.to(at::kDouble))); };
    CHECK(call(fast).equal(call(gru)));
  }
  SECTION("invalid operands") {
    const c10::InferenceMode inference;
    const Tensors weights = gru->parameters();
    const auto call = [&](const Tensor& input) {
      return at::gru(input, state, weights, true, 2, 0, false, false, false);
    };
    for (const Tensor& input : {at::randn({4, 2, 6}), at::randn({4, 3, 5}), at::randn({0, 2, 5})}) {
      CHECK(!error_of([&] { call(input); }).empty());
      CHECK(error_of([&] { wick::compile(call)(input); }) == error_of([&] { call(input); }));
    }
    return;
  }
  CHECK(fast.stats().fallback_ops == 1);
}

TEST_CASE("the fused encoder layer matches eager, with NaN where every key is masked", "[modules]") {
  const c10::InferenceMode inference;
  const FusedLayer layer;
  const bool uses_gelu = GENERATE(false, true);
  const bool norms_first = GENERATE(false, true);
  const auto plain = test::compile([&](const Tensor& x) { return layer.encode(x, {}, {}, uses_gelu, norms_first); });
  for (const Tensor& x : {at::randn({1, 1, 12}), at::randn({2, 5, 12}), at::randn({7, 3, 12}).transpose(0, 1)}) {
    CHECK_THAT(plain, MatchesEagerOn(x));
  }
  CHECK(plain.is_whole());

  for (const int64_t type : {0, 1, 2}) {
    CAPTURE(type);
    const auto masked = test::compile(
        [&](const Tensor& x, const Tensor& mask) { return layer.encode(x, mask, type, uses_gelu, norms_first); });
    const Tensor x = at::randn({2, 5, 12});
    const Tensor mask = mask_of_type(type);
    CHECK_THAT(masked, MatchesEagerOn(x, mask));
    CHECK_THAT(masked, MatchesEagerOn(x, mask * -0.5));
    CHECK(masked(x, mask).isnan().any().item<bool>());
    CHECK(masked.is_whole());
  }
}

TEST_CASE("fused attention matches eager, with its weights", "[modules]") {
  const c10::InferenceMode inference;
  const FusedLayer layer;
  const bool needs_weights = GENERATE(false, true);
  const bool averages = GENERATE(false, true);
  const auto attend = [&](const Tensor& query, const Tensor& memory, const Tensor& mask) {
    const auto [result, weights] =
        at::_native_multi_head_attention(query, memory, memory, 12, 3, layer.split, layer.split_bias, layer.merge,
                                         layer.bias[0], mask, needs_weights, averages, 0);
    return weights.defined() ? Tensors{result, weights} : Tensors{result};
  };
  const auto crossed = test::compile(attend);
  const auto alone = test::compile([&](const Tensor& x, const Tensor& mask) { return attend(x, x, mask); });
  CHECK_THAT(crossed, MatchesEagerOn(at::randn({2, 5, 12}), at::randn({2, 5, 12}), mask_of_type(0)));
  CHECK_THAT(alone, MatchesEagerOn(at::randn({1, 5, 12}), mask_of_type(0)));
  CHECK(crossed.is_whole());
  CHECK(alone.is_whole());
}

TEST_CASE("recurrent and fused layers in halves compile whole, and are as near to f64 as eager is", "[modules]") {
  const at::ScalarType dtype = GENERATE(at::kBFloat16, at::kHalf);
  nn::LSTM lstm(nn::LSTMOptions(FusedLayer::kWidth, 40).num_layers(2).bidirectional(true).proj_size(GENERATE(0, 9)));
  nn::GRU gru(FusedLayer::kWidth, 40);
  nn::LSTMCell cell(FusedLayer::kWidth, 40);
  FusedLayer layer;
  Tensor x = at::randn({7, 5, FusedLayer::kWidth});
  const auto convert = [&](at::ScalarType to) {
    lstm->to(to);
    gru->to(to);
    cell->to(to);
    for (Tensor* tensor : {&x, &layer.split, &layer.split_bias, &layer.merge, &layer.expand, &layer.expand_bias,
                           &layer.contract, &layer.bias}) {
      *tensor = tensor->to(to);
    }
  };
  const auto run_all = [&] {
    Tensors all = flattened(lstm(x));
    all.insert(all.end(), {std::get<0>(gru(x)), std::get<0>(cell(x[0])), layer.encode(x, {}, {}, true)});
    return all;
  };
  const at::NoGradGuard no_grad;
  convert(dtype);
  const auto fast = wick::compile(run_all, {.freeze_weights = GENERATE(false, true)});
  const Tensors actual = fast();
  const Tensors eager = run_all();
  convert(at::kDouble);
  const Tensors exact = run_all();
  for (size_t i = 0; i < exact.size(); ++i) {
    CAPTURE(dtype, i);
    CHECK(actual[i].dtype() == dtype);
    CHECK(actual[i].strides() == eager[i].strides());
    // The last two round as often as eager does, in other places.
    CHECK((actual[i] - exact[i]).norm().item<double>() <=
          (eager[i] - exact[i]).norm().item<double>() * (i < 4 ? 1 : 1.5));
  }
  check_wholly_compiled(fast);
}

TEST_CASE("an unusual call of the fused encoder layer is eager's", "[modules]") {
  const c10::InferenceMode inference;
  const FusedLayer layer;
  const auto call = [&](const Tensor& x, const std::optional<Tensor>& mask) { return layer.encode(x, mask, 1); };
  const auto fast = wick::compile(call);
  const Tensor wrong_mask = at::zeros({2, 4}, at::kBool);
  const Tensor x = at::randn({2, 5, 12});
  CHECK_THAT(error_of([&] { fast(x, wrong_mask); }), ContainsSubstring("mask shape"));

  const Tensor nested = at::_nested_tensor_from_tensor_list({at::randn({3, 12}), at::randn({5, 12})});
  CHECK(difference(fast(nested, std::nullopt).to_padded_tensor(0), call(nested, {}).to_padded_tensor(0)).empty());
  CHECK(fast.stats().fallback_ops == 2);
}

TEST_CASE("nn::TransformerEncoder breaks only where it compares its query and key", "[modules]") {
  constexpr int64_t kLayers = 3;
  nn::TransformerEncoder encoder(
      nn::TransformerEncoderOptions(nn::TransformerEncoderLayerOptions(12, 3).dim_feedforward(19), kLayers));
  encoder->eval();
  const c10::InferenceMode inference;
  const auto fast = test::compile(encoder, {.freeze_weights = GENERATE(false, true)});
  CHECK_THAT(fast, MatchesEagerOn(at::randn({7, 1, 12})));
  CHECK_THAT(fast, MatchesEagerOn(at::randn({5, 2, 12}), at::randn({5, 5}), mask_of_type(1)));
  INFO(fast);
  CHECK(fast.stats().graph_breaks == 2 * (kLayers - 1));  // The first layer compares an argument.
  CHECK(fast.stats().fallback_ops == 0);
}

TEST_CASE("a depthwise network is one graph", "[modules]") {
  nn::Conv2d expand(nn::Conv2dOptions(5, 18, 1).bias(false));
  nn::Conv2d depthwise(nn::Conv2dOptions(18, 18, 3).padding(1).groups(18));
  nn::Conv2d strided(nn::Conv2dOptions(18, 18, 5).padding(2).stride(2).groups(18));
  nn::Conv2d contract(nn::Conv2dOptions(18, 7, 1));
  nn::BatchNorm2d norm(18);
  norm->running_mean.normal_();
  norm->running_var.uniform_(0.5, 1.5);
  norm->eval();
  const c10::InferenceMode inference;
  const auto network = [&](const Tensor& image) {
    const Tensor x = at::relu6(norm(expand(image)));
    return contract(at::hardswish(strided(x + at::relu6(norm(depthwise(x))))));
  };
  const auto fast = test::compile(network, {.freeze_weights = GENERATE(false, true)});
  CHECK_THAT(fast, MatchesEagerOn(at::randn({1, 5, 16, 16})));
  CHECK_THAT(fast, MatchesEagerOn(at::randn({2, 5, 9, 23})));
  CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 11, 7, 5}).permute({0, 3, 1, 2})));
  INFO(fast);
  CHECK(fast.is_whole());
}

TEST_CASE("TorchScript's list of indices is recorded", "[modules]") {
  torch::jit::Module module("Indexing");
  module.define(R"(
def forward(self, x, rows, columns):
    indices: List[Optional[Tensor]] = [rows, columns]
    return torch.index(x, indices) + x[:, columns].sum()
)");
  const c10::InferenceMode inference;
  const auto fast = wick::compile(module);
  const std::vector<c10::IValue> arguments{at::arange(12).view({3, 4}), at::tensor({2L, 0L}), at::tensor({1L, 3L})};
  CHECK(difference(fast(arguments).toTensor(), detail::call_model(module, arguments).toTensor()).empty());
  check_wholly_compiled(fast);
}

TEST_CASE("exported models match eager, with no break and no fallback", "[exported]") {
  const char* folder = std::getenv("WICK_EXPORTED");
  if (folder == nullptr) SKIP("WICK_EXPORTED does not name a folder that scripts/export_models.py filled");
  int models = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = file.path();
    if (path.extension() != ".pt") continue;
    check_exported(path);
    ++models;
  }
  CHECK(models > 0);
}

}  // namespace wick::test
