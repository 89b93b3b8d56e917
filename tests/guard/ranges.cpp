// One version serves a range of sizes, with code that is as plain as that for one size.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <regex>

#include "../../bench/vision.h"
#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using Sizes = std::vector<int64_t>;

/// Warms up at two sizes, seals, and expects all others to run compiled.
void check_range(const Unary& model, const std::vector<Sizes>& warm_up, const std::vector<Sizes>& others) {
  const Dynamic policy = GENERATE(Dynamic::Auto, Dynamic::Always);
  auto fast = compile(model, {.dynamic = policy});
  for (const Sizes& sizes : warm_up) fast(at::randn(sizes));
  fast.seal();
  for (const Sizes& sizes : others) {
    const at::Tensor x = at::randn(sizes);
    const at::Tensor expected = model(x);
    CAPTURE(sizes, fast);
    REQUIRE(at::allclose(fast(x), expected, 0, 1e-4 * expected.abs().max().item<double>()));
    REQUIRE(fast.is_whole());
  }
  CHECK(fast.stats().compiles <= 3);
}

std::string kernels_of(const Unary& function, const Sizes& sizes, Dynamic policy) {
  const ScopedVariable topics("WICK_LOG", "ir");
  const CapturedLog log;
  CHECK_THAT(compile(function, {.dynamic = policy}), MatchesEagerOn(at::rand(sizes)));
  return c10::Join("\n", log.lines());
}

/// The loads and stores that divide the variable of their vector loop by anything but two.
int divisions_in_vector_loops(const std::string& kernels) {
  std::istringstream lines(kernels);
  const std::regex vector_loop(R"(for (i\d+) .* vector)");
  std::regex division("^$ ");
  int count = 0;
  for (std::string line; std::getline(lines, line);) {
    if (std::smatch loop; std::regex_search(line, loop, vector_loop)) {
      division = R"((load|store).*\b)" + loop.str(1) + R"(\b([^()]*\))? [/%] (?!2\)))";
    } else {
      count += std::regex_search(line, division) ? 1 : 0;
    }
  }
  return count;
}

TEST_CASE_METHOD(c10::InferenceMode, "a U-Net takes odd and even images with one version", "[guards]") {
  bench::VisionNetwork network(8);
  network.unet(at::randn({1, 3, 16, 16}));
  std::vector<Sizes> sizes(50);
  for (int64_t i = 0; i < 50; ++i) sizes[i] = {1, 3, 16 + i, 16 + i * 37 % 50};
  check_range([&](const at::Tensor& x) { return network.unet(x); }, {{1, 3, 32, 40}, {1, 3, 48, 24}}, sizes);
}

TEST_CASE_METHOD(c10::InferenceMode, "a detector takes every multiple of its stride with one version", "[guards]") {
  bench::VisionNetwork network(4);
  network.detector(at::randn({1, 3, 64, 64}));
  std::vector<Sizes> sizes(50);
  for (int64_t i = 0; i < 50; ++i) sizes[i] = {1, 3, 64 + i % 7 * 32, 64 + i / 7 * 32};
  check_range([&](const at::Tensor& x) { return network.detector(x); }, {{1, 3, 96, 128}, {1, 3, 160, 96}}, sizes);
}

TEST_CASE_METHOD(c10::InferenceMode, "an encoder takes every length with one version beside that for one token",
                 "[guards]") {
  const Tensors weights{at::randn({48, 16}) / 4, at::randn({16, 16}) / 4};
  const auto encoder = [&](const at::Tensor& x) {
    const at::Tensor heads = at::linear(x, weights[0]).view({1, x.size(1), 3, 2, 8}).permute({2, 0, 3, 1, 4});
    const at::Tensor mixed = at::scaled_dot_product_attention(heads[0], heads[1], heads[2]).transpose(1, 2).flatten(2);
    return at::layer_norm(x + at::gelu(at::linear(mixed, weights[1])), {16}).mean(1);
  };
  std::vector<Sizes> sizes;
  for (int64_t length = 1; length <= 512; ++length) sizes.push_back({1, length, 16});
  check_range(encoder, {{1, 1, 16}, {1, 20, 16}, {1, 33, 16}}, sizes);
}

TEST_CASE_METHOD(c10::InferenceMode, "no vector loop divides to find its elements", "[guards]") {
  const Dynamic policy = GENERATE(Dynamic::Never, Dynamic::Always);
  const at::Tensor filters = at::rand({16, 16, 3, 3});
  const auto convolved = [&](const at::Tensor& x) { return at::conv2d(at::conv2d(x, filters), filters).relu(); };
  const std::vector<Unary> programs{
      [&](const at::Tensor& x) { return at::max_pool2d(convolved(x), 2); },
      [&](const at::Tensor& x) { return at::max_pool2d(convolved(x), 3, 2, 1); },
      [&](const at::Tensor& x) { return at::avg_pool2d(convolved(x), 3); },
      [&](const at::Tensor& x) { return at::upsample_nearest2d(convolved(x), std::nullopt, std::vector{2.0, 2.0}); },
      [&](const at::Tensor& x) { return at::pixel_shuffle(convolved(x), 2); },
      [](const at::Tensor& x) { return at::upsample_bilinear2d(x, {50, 61}, false).softmax(1); },
      [](const at::Tensor& x) { return at::max_pool2d(at::group_norm(x, 4), 3); },
      [](const at::Tensor& x) { return (x + 1).mT().roll(5, 3); },
      [](const at::Tensor& x) { return at::pad(x + 1, {2, 3, 1, 1}, "circular"); },
  };
  for (size_t number = 0; number < programs.size(); ++number) {
    CAPTURE(number, policy);
    CHECK(divisions_in_vector_loops(kernels_of(programs[number], {2, 16, 23, 30}, policy)) == 0);
  }
  CHECK(divisions_in_vector_loops("for i1 < s0 vector\n  %2 = load.f32 p0[((i1 + s2) % s1)]") == 1);
}

}  // namespace
}  // namespace wick::test
