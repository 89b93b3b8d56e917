// Short programs: those that should fuse, and those that show what tracing costs.
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/frexp.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/nextafter.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include "definitions.h"

namespace wick::bench {
namespace {

// Enough for wick to decide that tracing a program does not pay.
constexpr int kCallsUntilUntraced = 500;

Workload overhead_program(const Function& function) {
  const auto inputs = [](int64_t rows) { return Inputs{at::randn({rows, 32})}; };
  Workload workload = at_sizes({8, 5, 11}, inputs, function);
  workload.warm_up_calls = kCallsUntilUntraced;
  return workload;
}

}  // namespace

Workload tiny_chain() {
  const auto inputs = [](int64_t rows) { return Inputs{at::randn({rows, 8}), at::randn({rows, 8})}; };
  return at_sizes({8, 5, 11}, inputs, [](const Inputs& in) {
    at::Tensor x = in[0];
    const at::Tensor& y = in[1];
    for (int i = 0; i < 5; ++i) {  // Ten operators each.
      const at::Tensor a = (x * y + 0.25).abs();
      const at::Tensor b = (x - y).relu() * 0.5;
      x = (a - b).neg().maximum(y) / 1.5;
    }
    return x;
  });
}

Workload bias_gelu(int64_t rows, int64_t width) {
  const at::Tensor bias = at::randn({width});
  const auto inputs = [width](int64_t n) { return Inputs{at::randn({n, width})}; };
  Workload workload = at_sizes({rows, rows - 3, rows + 5}, inputs,  //
                               [bias](const Inputs& in) { return at::gelu(in[0] + bias); });
  workload.weights = {bias};
  return workload;
}

Workload rmsnorm() {
  const at::Tensor gain = at::randn({1024});
  const auto inputs = [](int64_t rows) { return Inputs{at::randn({rows, 1024}), at::randn({rows, 1024})}; };
  Workload workload = at_sizes({512, 387, 601}, inputs, [gain](const Inputs& in) {
    const at::Tensor sum = in[0] + in[1];
    return sum * (sum.pow(2).mean(-1, /*keepdim=*/true) + 1e-6).rsqrt() * gain;
  });
  workload.weights = {gain};
  return workload;
}

Workload softmax() {
  const auto inputs = [](int64_t length) {
    const at::Tensor padding = at::arange(length) >= length - length / 8;
    return Inputs{at::randn({12, length, length}), padding.view({1, 1, length}) * -10000.0};
  };
  return at_sizes({256, 197, 301}, inputs, [](const Inputs& in) { return (in[0] * 0.125 + in[1]).softmax(-1); });
}

Workload rotary() {
  const auto inputs = [](int64_t length) {
    const at::Tensor angles = at::rand({length, 32}).repeat({1, 2}) * 6.28;
    return Inputs{at::randn({1, length, 12, 64}), angles.cos(), angles.sin()};
  };
  return at_sizes({256, 197, 301}, inputs, [](const Inputs& in) {
    const at::Tensor heads = in[0].transpose(1, 2);
    const std::vector<at::Tensor> halves = heads.chunk(2, -1);
    return heads * in[1] + at::cat({halves[1].neg(), halves[0]}, -1) * in[2];
  });
}

Workload preprocess() {
  const at::Tensor mean = at::rand({3, 1, 1}) * 0.1 + 0.4;
  const at::Tensor deviation = at::rand({3, 1, 1}) * 0.1 + 0.2;
  const auto inputs = [](Image size) { return Inputs{at::randint(256, {size.height, size.width, 3}, at::kByte)}; };
  Workload workload = at_sizes<Image>({{{720, 1280}, {481, 853}, {601, 1067}}}, inputs, [=](const Inputs& in) {
    // The layout changes first, on bytes, which is the faster order for eager.
    return (in[0].permute({2, 0, 1}).contiguous().to(at::kFloat) / 255.0 - mean) / deviation;
  });
  workload.weights = {mean, deviation};
  return workload;
}

Workload planar_guidance() {
  constexpr int64_t kRatio = 8;
  const at::Tensor columns = at::arange(kRatio, at::kFloat).view({1, 1, kRatio});
  const at::Tensor rows = at::arange(kRatio, at::kFloat).view({1, kRatio, 1});
  const auto inputs = [](Image size) {
    const at::Tensor planes = at::rand({1, 4, size.height, size.width});
    planes.select(1, 2).add_(1.5);  // Keeps the divisor away from zero, where any rounding would fail the check.
    return Inputs{planes};
  };
  Workload workload = at_sizes<Image>({{{152, 44}, {119, 37}, {171, 53}}}, inputs, [=](const Inputs& in) {
    const int64_t batch = in[0].size(0);
    const int64_t height = in[0].size(2);
    const int64_t width = in[0].size(3);
    const auto centred = [](const at::Tensor& offsets) { return (offsets - (kRatio - 1) * 0.5) / int64_t{kRatio}; };
    const at::Tensor plane = in[0].repeat_interleave(kRatio, 2).repeat_interleave(kRatio, 3);
    const at::Tensor u = centred(columns.repeat({batch, height * kRatio, width}));
    const at::Tensor v = centred(rows.repeat({batch, height, width * kRatio}));
    return plane.select(1, 3) / (plane.select(1, 0) * u + plane.select(1, 1) * v + plane.select(1, 2));
  });
  workload.weights = {columns, rows};
  return workload;
}

Workload break_every_op() {
  return overhead_program([](const Inputs& in) {
    const auto first = [](const at::Tensor& tensor) { return *tensor.const_data_ptr<float>(); };
    at::Tensor x = in[0];
    for (int i = 0; i < 10; ++i) {
      x = x * (first(x) > 0 ? 0.75 : 1.25);
      x = x + (first(x) > 0 ? -0.5 : 0.5);
    }
    return first(x) > 0 ? x : in[0];
  });
}

Workload nothing_to_compile() {
  return overhead_program([](const Inputs& in) {
    at::Tensor x = in[0];
    for (int i = 0; i < 3; ++i) {
      const auto [fractions, exponents] = at::frexp(x);
      x = at::nextafter(fractions, x).renorm(2, 0, 4);
    }
    return x;
  });
}

}  // namespace wick::bench
