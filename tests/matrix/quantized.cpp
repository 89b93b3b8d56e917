// Products of weights that their owner has quantised.
#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "helpers/rounding.h"

namespace wick::test {
namespace {

using at::Tensor;

Tensor random_bytes(at::IntArrayRef sizes) { return at::randint(-128, 128, sizes, at::kChar); }

TEST_CASE("_int_mm is exact, whatever the operands") {
  const auto [rows, depth, columns] =
      GENERATE(table<int64_t, int64_t, int64_t>({{1, 1, 5}, {3, 200, 1}, {2, 100, 70}, {50, 2500, 70}}));
  const Tensors weights{random_bytes({columns, depth}).t(), random_bytes({depth, columns}),
                        at::full({depth, columns}, -128, at::kChar), at::full({depth, columns}, 127, at::kChar)};
  const auto fast = compile([](const Tensor& a, const Tensor& b) { return at::_int_mm(a, b); },
                            {.freeze_weights = GENERATE(false, true), .weights = weights});
  const auto rounding =
      compile(fast.original, {.freeze_weights = true, .weights = weights, .precision = Precision::Int4});
  if (!generates_code()) SKIP("LibTorch's own kernel may saturate");
  for (const Tensor& a : {random_bytes({rows, depth}), at::full({rows, depth}, -128, at::kChar),
                          at::full({rows, depth}, 127, at::kChar)}) {
    for (const Tensor& b : weights) {
      const Tensor exact = in_f64(a).mm(in_f64(b)).to(at::kInt);
      CHECK(fast(a, b).equal(exact));
      CHECK(rounding(a, b).equal(exact));
    }
  }
  CHECK(fast.is_whole());
}

TEST_CASE("int8 weights are read as they are stored") {
  constexpr int64_t kDepth = 512;
  constexpr int64_t kColumns = 1024;
  const at::ScalarType dtype = GENERATE(at::kFloat, at::kBFloat16);
  const Tensor weight = random_bytes({kColumns, kDepth});
  const Tensor scales = at::rand({kColumns}, dtype);
  const std::array<Unary, 4> forms{
      [&](const Tensor& x) { return at::_weight_int8pack_mm(x, weight, scales); },
      [&](const Tensor& x) { return at::linear(x, weight.to(dtype) * scales.unsqueeze(1)); },
      [&](const Tensor& x) { return x.mm(scales * weight.t()); },
      [&](const Tensor& x) { return (x.to(at::kFloat).mm(weight.t().to(at::kFloat)) * scales).to(dtype); }};
  const int form = GENERATE(0, 1, 2, 3);
  const bool freezes = GENERATE(false, true);
  const auto fast = compile(forms.at(form), {.freeze_weights = freezes, .weights = {weight, scales}});
  for (const int64_t rows : {1, 30}) {
    CAPTURE(dtype, form, freezes, rows);
    const Tensor x = at::randn({rows, kDepth}, dtype);
    const Tensor exact = in_f64(x).mm(in_f64(weight).t()) * in_f64(scales);
    CHECK(is_rounded_once(fast(x), exact));
  }
  if (form == 1) {
    const Tensor x = at::randn({3, 2, kDepth}, dtype).transpose(0, 1);
    CHECK(is_rounded_once(fast(x), in_f64(x).matmul(in_f64(weight).t()) * in_f64(scales)));
  }
  CHECK(fast.is_whole());
  CHECK(fast.stats().memory_bytes < (freezes ? 2 : 1) * kDepth * kColumns);
}

TEST_CASE("a scale is moved past a product only where that changes nothing") {
  const Tensor weight = random_bytes({40, 24});
  const Tensor x = at::randn({3, 24});
  const auto fast =
      compile([](const Tensor& a, const Tensor& w, const Tensor& s) { return at::linear(a, w.to(at::kFloat) * s); });
  CHECK_THAT(fast, MatchesEagerOn(x, weight, at::rand({24})));
  CHECK_THAT(fast, MatchesEagerOn(x, weight, at::rand({40, 24})));
  CHECK_THAT(fast, MatchesEagerOn(x, weight, at::full({40, 1}, INFINITY)));
  CHECK_THAT(fast, MatchesEagerOn(x * 1e37, weight, at::full({40, 1}, 1e-20)));

  const auto rewrites = compile([](const Tensor& a, const Tensor& w) {
    const Tensor own = w.clone();
    const Tensor wide = own.to(at::kFloat);
    const Tensor other = own.to(at::kFloat);
    own.select(0, 0).zero_();
    other.select(0, 1).zero_();
    return at::linear(a, wide) + at::linear(a, other) + own.sum();
  });
  CHECK_THAT(rewrites, MatchesEagerOn(x, weight));
}

TEST_CASE("weights that are computed from bytes are not rounded again") {
  const Tensor weight = random_bytes({128, 128});
  const Tensor scales = at::rand({128, 1});
  const auto fast = compile([&](const Tensor& x) { return at::linear(x, (weight.to(at::kFloat) - 3).mul_(scales)); },
                            {.freeze_weights = true, .weights = {weight, scales}, .precision = Precision::Int4});
  CHECK_THAT(fast, MatchesEagerOn(at::randn({5, 128})));
}

TEST_CASE("weights of four bits are read as LibTorch packs them") {
  const at::ScalarType dtype = GENERATE(at::kFloat, at::kBFloat16, at::kHalf);
  const auto [depth, columns, group] = GENERATE(
      table<int64_t, int64_t, int64_t>({{32, 16, 32}, {160, 112, 32}, {192, 96, 64}, {384, 64, 128}, {512, 720, 256}}));
  const Tensor nibbles = at::randint(16, {columns, depth}, at::kInt);
  const Tensor packed = at::_convert_weight_to_int4pack_for_cpu(nibbles, 2);
  const Tensor scales = at::randn({depth / group, columns, 2}, dtype);
  const Tensors each = in_f64(scales).repeat_interleave(group, 0).unbind(2);
  const Tensor weight = (nibbles.t() - 8) * each[0] + each[1];
  const auto fast = compile(
      [&, group = group](const Tensor& x) { return at::_weight_int4pack_mm_for_cpu(x, packed, group, scales).neg(); },
      {.freeze_weights = GENERATE(false, true), .weights = {packed, scales}});
  for (const int64_t rows : {1, 2, 3, 4, 5, 7, 40}) {
    CAPTURE(dtype, depth, columns, rows);
    const Tensor x = at::randn({rows, depth}, dtype);
    CHECK(is_rounded_once(fast(x), in_f64(x).mm(weight).neg()));
  }
  CHECK(fast.is_whole());
}

template <class... Arguments>
c10::IValue call_quantized(const std::string& name, const Arguments&... arguments) {
  torch::jit::Stack stack{arguments...};
  c10::Dispatcher::singleton().findSchemaOrThrow(("quantized::" + name).c_str(), "").callBoxed(stack);
  return stack[0];
}

c10::IValue dynamic_layer(int64_t depth, int64_t columns, const c10::IValue& bias, int64_t zero_point = 0) {
  const Tensor bytes = random_bytes({columns, depth});
  const Tensor zeros = at::full({columns}, zero_point, at::kLong);
  return call_quantized("linear_prepack",
                        columns % 2 == 0 ? at::_make_per_channel_quantized_tensor(bytes, at::rand({columns}), zeros, 0)
                                         : at::_make_per_tensor_quantized_tensor(bytes, 0.01, zero_point),
                        bias);
}

Tensor apply_layer(const Tensor& x, const c10::IValue& layer, bool reduces_range = true) {
  return call_quantized("linear_dynamic", x, layer, reduces_range).toTensor();
}

TEST_CASE("a dynamically quantised layer compiles whole, and rounds its input as eager does") {
  if (!at::Context::hasMKL()) SKIP("this LibTorch has no FBGEMM");
  const auto [depth, columns] = GENERATE(table<int64_t, int64_t>({{1, 5}, {30, 1}, {70, 40}, {128, 67}, {2560, 48}}));
  const c10::IValue layer = dynamic_layer(depth, columns, depth % 128 == 0 ? c10::IValue() : at::randn({columns}));
  const char* name = GENERATE("linear_dynamic", "linear_relu_dynamic");
  const auto fast = compile([&](const Tensor& x) { return call_quantized(name, x, layer, true).toTensor(); },
                            {.recompile_limit = 64});
  const Tensor x = at::randn({9, depth});
  // With steps of 1, halves are ties, and both ends of the last grid are rounded up.
  const Tensor ties = at::randint(-3, 252, {300, depth}).div(2).clamp(-1.5, 125.5);
  ties[0][0] = -1.5;
  ties[1][0] = 125.5;
  for (const Tensor& input : {x, x.slice(0, 0, 1), at::randn({2, depth, 5}).mT(), x.abs(), -x.abs(), x * 0, x * 1e-4,
                              x * 1e-39, x * 1e25, ties, ties.clamp(-1, 126) + (ties == 125.5) * 0.5}) {
    CAPTURE(depth, columns, name, input.sizes(), input.abs().max().item<float>());
    CHECK_THAT(fast, MatchesEagerOn(input));
  }
  CHECK(fast.is_whole());
}

TEST_CASE("a dynamically quantised layer follows its bias, and may be gone before its graph runs") {
  if (!at::Context::hasMKL()) SKIP("this LibTorch has no FBGEMM");
  const Tensor bias = at::randn({64});
  const Tensor x = at::randn({3, 64});
  c10::IValue layer = dynamic_layer(64, 64, bias);
  const Backend backend = GENERATE(Backend::Jit, Backend::Reference);
  const auto fast = compile(
      [&](const Tensor& a, bool replaces) {
        const Tensor y = apply_layer(a, layer);
        bias.add_(10);
        if (replaces) layer = dynamic_layer(64, 64, bias);
        return y;
      },
      {.backend = backend});
  for (const bool replaces : {false, true, true, false}) {
    const Tensor expected = apply_layer(x, layer);
    CHECK(fast(x, replaces).allclose(expected, 1e-5, 1e-4));
  }
}

TEST_CASE("a dynamically quantised layer keeps a NaN in its bias, and overflows only where eager does") {
  if (!at::Context::hasMKL()) SKIP("this LibTorch has no FBGEMM");
  const Tensor bias = at::randn({8});
  bias[3] = NAN;
  const c10::IValue layer = call_quantized(
      "linear_prepack", at::_make_per_tensor_quantized_tensor(at::full({8, 64}, 100, at::kChar), 1e-4, 0), bias);
  const auto fast =
      compile([&](const Tensor& x) { return call_quantized("linear_relu_dynamic", x, layer, true).toTensor(); });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({2, 64})));
  CHECK_THAT(fast, MatchesEagerOn(at::full({2, 64}, 1e35)));
}

TEST_CASE("what eager does with a dynamically quantised layer is done where wick has no rule") {
  if (!at::Context::hasMKL()) SKIP("this LibTorch has no FBGEMM");
  const Tensor x = at::randn({3, 64});
  const c10::IValue layer = dynamic_layer(64, 64, {});
  const c10::IValue shifted = dynamic_layer(64, 64, {}, 3);
  CHECK_THAT(compile([&](const Tensor& a) { return apply_layer(a * 2, shifted); }), MatchesEagerOn(x));
  CHECK_THAT(compile([&](const Tensor& a) { return apply_layer(a * 2, layer, false); }), MatchesEagerOn(x));

  const auto fast = compile([&](const Tensor& a) { return apply_layer(a * 2, layer); });
  x[1][5] = INFINITY;
  CHECK_THAT(fast, MatchesEagerOn(x));
  x[0][0] = NAN;
  CHECK_THROWS_AS(fast(x), c10::Error);
  CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 64})));
}

}  // namespace
}  // namespace wick::test
