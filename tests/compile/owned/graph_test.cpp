// A graph is a value: it can be made, compiled and run with no tracer.
#include <catch2/catch_test_macros.hpp>
#include <future>

#include "api/environment.h"
#include "cache/executor.h"
#include "helpers/graph_builder.h"
#include "ops/replay.h"
#include "reference/operator_table.h"

namespace wick::detail {
namespace {

/// The squares of three rows of a table of [4, 2].
ops::Graph squared_rows() {
  test::GraphBuilder b([](std::string_view name, size_t) { return OperatorTable::get().find(name); });
  const auto table = b.input({4, 2});
  const auto rows = b.call("index_select", {table, test::GraphBuilder::Flag{0}, b.input({3}, Dtype::I64)});
  b.output(b.call("mul.Tensor", {rows, rows}));
  return b.graph;
}

struct Arrays {
  [[nodiscard]] GraphMemory memory() const { return {inputs, outputs}; }

  std::vector<float> table{1, 2, 3, 4, 5, 6, 7, 8};
  std::vector<int64_t> index{3, 0, 3};
  std::vector<float> result = std::vector<float>(6);
  std::array<char*, 2> inputs{reinterpret_cast<char*>(table.data()), reinterpret_cast<char*>(index.data())};
  std::array<char*, 1> outputs{reinterpret_cast<char*>(result.data())};
};

TEST_CASE_METHOD(Arrays, "one thread compiles a graph whose maker is gone, and another runs it") {
  const Options options;
  Journal journal("", read_environment());
  if (journal.environment().target.isa == Isa::None) SKIP("no code is generated");
  std::vector<int64_t> slots;
  collect_slots(squared_rows(), slots);
  Compiler compiler(options, journal);
  const auto compile = [&](const Request& request) { return compiler.compile(request); };
  const auto version =
      std::async(std::launch::async, compile, Request{squared_rows(), 0, std::vector<bool>(slots.size())}).get();

  std::vector<int64_t> values;
  REQUIRE(version->guards.admits(slots, values));
  REQUIRE(version->plan != nullptr);
  Counter bytes;
  Resources resources{ArenaPool(bytes), {bytes, {}}, journal.counters.kernel_launches};
  CHECK(version->plan->run(memory(), values.data(), nullptr, resources));
  CHECK(result == std::vector<float>{49, 64, 1, 4, 49, 64});
  index[1] = 4;
  CHECK_FALSE(version->plan->run(memory(), values.data(), nullptr, resources));
}

TEST_CASE_METHOD(Arrays, "without a tracer, a broken precondition is LibTorch's own error") {
  const Options options;
  Journal journal("", read_environment());
  Executor executor(options, journal);
  const ops::Graph graph = squared_rows();
  Lookup lookup;
  index[1] = INT64_MIN;
  CHECK_THROWS_AS(executor.run(graph, memory(), lookup), c10::IndexError);
  index[1] = 1;
  executor.run(graph, memory(), lookup);
  CHECK(result == std::vector<float>{49, 64, 9, 16, 49, 64});
  CHECK(journal.counters.compiles.total() == 1);
}

}  // namespace
}  // namespace wick::detail
