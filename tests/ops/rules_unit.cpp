// Shape rules, on integers and on symbols.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <set>

#include "helpers/graph_builder.h"
#include "ops/replay.h"

namespace wick::test {
namespace {

using Integers = GraphBuilder::Integers;

Integers hints_of(const Sizes& sizes) {
  Integers hints;
  for (const Size size : sizes) hints.push_back(size.hint());
  return hints;
}

TEST_CASE("each operator has one rule") {
  std::set<std::string> names;
  for (const ops::Operator& op : ops::make_table().operators) {
    CAPTURE(op.name);
    CHECK(names.insert(op.name).second);
    CHECK(op.shape != nullptr);
  }
}

TEST_CASE("a pointwise rule broadcasts, promotes and keeps its operand's order of axes") {
  GraphBuilder b;
  const auto turned =
      b.call("transpose.int", {b.input({3, 5}, Dtype::I32), GraphBuilder::Flag{0}, GraphBuilder::Flag{1}});
  const auto product = b.call("mul.Tensor", {turned, b.input({3}, Dtype::F16)});
  CHECK(b[turned].is_input_data);
  CHECK_FALSE(b[product].is_input_data);
  CHECK(b[product].dtype == Dtype::F16);
  CHECK(hints_of(b[product].sizes) == Integers{5, 3});
  CHECK(hints_of(b[product].strides) == Integers{1, 5});
}

TEST_CASE("a rule declines what eager refuses") {
  GraphBuilder b;
  const auto x = b.input({3, 5});
  CHECK_THROWS_WITH(b.call("mm", {x, x}), "the sizes do not match");
  CHECK_THROWS_AS(b.call("view", {x, Integers{4, -1}}), ops::Decline);
  CHECK_THROWS_WITH(b.call("_softmax", {x, GraphBuilder::Flag{2}, false}), "an axis is out of range");
  CHECK(hints_of(b[b.call("view", {x, Integers{5, -1}})].sizes) == Integers{5, 3});
}

TEST_CASE("an index is a precondition of its graph, which the program checks unless the graph's maker has") {
  GraphBuilder b;
  const auto table = b.input({7, 4});
  const auto index = b.input({3}, Dtype::I64);
  b.output(b.call("index_select", {table, GraphBuilder::Flag{0}, index}));
  REQUIRE(b.graph.preconditions.size() == 1);
  CHECK(b.graph.preconditions[0].tensor == index.id);
  CHECK(b.graph.preconditions[0].high.hint() == 7);

  for (const bool is_met : {false, true}) {
    b.graph.meets_preconditions = is_met;
    std::vector<int64_t> slots;
    collect_slots(b.graph, slots);
    Context context;
    ir::Program program(context, Target::of(Isa::Avx2));
    ops::replay(b.graph, std::vector<Size>(slots.begin(), slots.end()), &program);
    const auto is_check = [](const ir::Stage& stage) { return std::holds_alternative<ir::Check>(stage); };
    CHECK(std::ranges::count_if(program.stages, is_check) == (is_met ? 0 : 1));
  }
}

TEST_CASE("on symbols, a rule ties the sizes that must agree and leaves the others free") {
  GraphBuilder b;
  const auto left = b.input({3, 5});
  b.output(b.call("mm", {left, b.input({5, 7})}));
  Context context;
  const Size rows = context.symbol(0, 3);
  const Size depth = context.symbol(1, 5);
  const Size other_depth = context.symbol(4, 5);
  const Size columns = context.symbol(5, 7);
  context.start_solving();
  ops::replay(b.graph, std::vector<Size>{rows, depth, depth, 1, other_depth, columns, columns, 1}, nullptr);
  CHECK((context.solved(depth) - context.solved(other_depth)).is(0));
  CHECK_FALSE(context.solved(rows).is_constant());
  CHECK_FALSE(context.solved(depth).is_constant());
  CHECK_FALSE(context.solved(columns).is_constant());
}

}  // namespace
}  // namespace wick::test
