// From a graph to steps, for machines that need not exist.
#include "schedule/schedule.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/graph_builder.h"
#include "ir/verify.h"
#include "ops/replay.h"
#include "x86/backend.h"

namespace wick::test {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Scheduled {
  explicit Scheduled(const GraphBuilder& builder, const Target& target = Target::of(Isa::Avx2),
                     std::initializer_list<ir::Pass> skipped = {})
      : program(context, target) {
    for (const ir::Pass pass : skipped) program.skipped.set(static_cast<size_t>(pass));
    std::vector<int64_t> slots;
    collect_slots(builder.graph, slots);
    ops::replay(builder.graph, std::vector<Size>(slots.begin(), slots.end()), &program);
    verify(program);
    schedule = schedule::make_schedule(program);
    verify(program, schedule);
  }

  [[nodiscard]] const std::vector<schedule::Step>& steps() const { return schedule.sequence.steps; }
  [[nodiscard]] const schedule::Multiplication& product() const {
    return std::get<schedule::Products>(steps().at(0)).parts.at(0);
  }

  Context context;
  ir::Program program;
  schedule::Schedule schedule;
};

GraphBuilder softmax_of_square() {
  GraphBuilder b;
  const auto x = b.input({30, 100});
  b.output(b.call("_softmax", {b.call("mul.Tensor", {x, x}), GraphBuilder::Flag{1}, false}));
  return b;
}

GraphBuilder frozen_layers(int count) {
  GraphBuilder b;
  auto x = b.input({40, 200});
  for (int layer = 0; layer < count; ++layer) x = b.call("relu", {b.call("mm", {x, b.frozen({200, 200})})});
  b.output(x);
  return b;
}

TEST_CASE("a softmax and what feeds it are one kernel, unless fusion is skipped") {
  const GraphBuilder b = softmax_of_square();
  const Scheduled fused(b);
  CHECK(fused.steps().size() == 1);
  CHECK(fused.schedule.sequence.arena_bytes.hint() == 0);
  CHECK(Scheduled(b, Target::of(Isa::Avx2), {ir::Pass::Inlining, ir::Pass::Merging}).steps().size() > 2);
}

TEST_CASE("a kernel assembles for an instruction set that this CPU may lack") {
  const auto [isa, widest] = GENERATE(std::pair{Isa::Avx2, "ymm"}, std::pair{Isa::Avx512, "zmm"});
  const Scheduled scheduled(softmax_of_square(), Target::of(isa));
  std::string listing;
  x86::assemble(std::get<schedule::Launch>(scheduled.steps().at(0)).kernel, {isa, true, &listing});
  CHECK_THAT(listing, ContainsSubstring(widest));
  CHECK((listing.find("zmm") != std::string::npos) == (isa == Isa::Avx512));
}

TEST_CASE("a frozen weight is packed for the target's tile, and its format is part of the product's identity") {
  const GraphBuilder b = frozen_layers(1);
  const Scheduled usual(b, Target::of(Isa::Avx512));
  const Scheduled made_up(b, {.isa = Isa::Avx2, .caches = {}, .tile = {.rows = 4, .vectors = 3}});
  const Scheduled unpacked(b, Target::of(Isa::Avx2), {ir::Pass::Packing});
  CHECK(usual.product().product.form.right.panel_columns == 64);
  CHECK(made_up.product().product.form.right.panel_columns == 24);
  CHECK(made_up.schedule.constants.at(0).bytes == 200 * 216 * 4);
  CHECK(unpacked.schedule.constants.empty());
  CHECK(usual.product().product.form.identity() != made_up.product().product.form.identity());
}

TEST_CASE("an activation is its product's epilogue, and a chain of layers needs two buffers") {
  const GraphBuilder b = frozen_layers(6);
  const Scheduled scheduled(b);
  constexpr int64_t kLayerBytes = 40 * 200 * 4;
  CHECK(scheduled.steps().size() == 6);
  CHECK(scheduled.product().epilogue.has_value());
  CHECK(scheduled.schedule.sequence.arena_bytes.hint() == 2 * kLayerBytes);
  CHECK(Scheduled(b, Target::of(Isa::Avx2), {ir::Pass::Epilogues}).steps().size() == 12);
  CHECK(Scheduled(b, Target::of(Isa::Avx2), {ir::Pass::Reuse}).schedule.sequence.arena_bytes.hint() == 5 * kLayerBytes);
}

TEST_CASE("attention is a stage without being recognised, and its groups share their keys") {
  GraphBuilder b;
  const auto query = b.input({1, 6, 9, 16});
  const auto key = b.input({1, 2, 50, 16});
  b.output(
      b.call("_scaled_dot_product_flash_attention_for_cpu", {query, key, b.input({1, 2, 50, 16}), 0.0, false, {}, {}}));
  const Scheduled scheduled(b, Target::of(Isa::Avx2), {ir::Pass::Attention});
  const Layout& keys = std::get<schedule::Attention>(scheduled.steps().at(0)).scores.right.layout;
  CHECK(keys.sizes[2].hint() == 3);
  CHECK(keys.strides[2].hint() == 0);
  CHECK(scheduled.schedule.sequence.arena_bytes.hint() <= schedule::kAlignment);
}

TEST_CASE("the verifiers name a broken program and a broken schedule") {
  Scheduled scheduled(frozen_layers(3));
  for (auto& [buffer, place] : scheduled.schedule.sequence.places) place.arena_offset = 0;
  CHECK_THROWS_WITH(verify(scheduled.program, scheduled.schedule), ContainsSubstring("overlaps a buffer"));
  std::ranges::reverse(scheduled.program.stages);
  CHECK_THROWS_AS(verify(scheduled.program), std::logic_error);
}

}  // namespace
}  // namespace wick::test
