// How a loaded model is called, and what it says of calls that its export does not allow.
#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/compare.h"
#include "helpers/exported.h"

namespace wick::test {
namespace {

using Catch::Matchers::ContainsSubstring;

Loaded load_program(const std::string& name, Options options = {}) {
  return load(exported_file("programs/" + name + ".pt2"), std::move(options));
}

TEST_CASE("a loaded model says what it takes and gives", "[pt2]") {
  const Loaded mlp = load_program("mlp");
  REQUIRE(mlp.inputs().size() == 1);
  const Declaration& input = mlp.inputs()[0];
  CHECK(input.name == "input");
  CHECK(input.dtype == at::kFloat);
  CHECK(std::tie(input.shape[0].max, input.shape[0].example) == std::tuple(64, 4));
  CHECK(std::tie(input.shape[1].min, input.shape[1].max, input.shape[1].formula) == std::tuple(8, 8, ""));
  CHECK(mlp.outputs().at(0).shape[0].formula == input.shape[0].formula);

  const Loaded related = load_program("relations");
  const Dimension& whole = related.inputs()[1].shape[0];
  CHECK(whole.formula == "2*" + related.inputs()[0].shape[0].formula + " + 1");
  CHECK(std::tie(whole.min, whole.max) == std::tuple(7, 41));

  const Loaded nested = load_program("nested");
  CHECK(c10::fmap(nested.inputs(), [](const Declaration& each) { return each.name; }) ==
        std::vector<std::string>{"x", "batch.values.0", "batch.values.1", "batch.weight", "repeats", "pair.low",
                                 "pair.high", "mode", "gain", "bias"});
  CHECK(nested.inputs()[4].kind == Declaration::Kind::Number);
  CHECK(nested.inputs()[7].kind == Declaration::Kind::Constant);
}

TEST_CASE("arguments come by position, by name or by path, and results are nested as in Python", "[pt2]") {
  const Loaded model = load_program("nested");
  const RecordedCall call = recorded_calls("programs/nested")[0];
  const at::Tensor x = call.arguments[0].toTensor();
  const c10::IValue& batch = call.arguments[1];
  const c10::IValue& pair = call.keywords.at("pair");
  const c10::IValue result = model(x, batch, 3, pair);
  CHECK(difference(result, call.results).empty());
  CHECK(difference(model(Keywords{{"pair", pair}, {"repeats", 3}, {"batch", batch}, {"x", x}}), call.results).empty());
  const auto& ends = pair.toTupleRef().elements();
  CHECK(difference(model(x, batch, 3, Keywords{{"pair.low", ends[0]}, {"pair.high", ends[1]}, {"mode", "sum"}}),
                   call.results)
            .empty());

  const c10::impl::GenericDict fields = result.toGenericDict();
  CHECK(fields.at("pair").toTupleRef().type()->names() == std::vector<std::string_view>{"low", "high"});
  CHECK(fields.at("list").toListRef()[2].isNone());
  CHECK(fields.at("size").toInt() == 8);

  const auto message = [&](const Keywords& keywords) { return model(x, batch, keywords); };
  CHECK_THROWS_WITH(message({{"pair", pair}}), ContainsSubstring(R"(the input "repeats" is missing)"));
  CHECK_THROWS_WITH(message({{"pair", pair}, {"repeats", 2.5}}), ContainsSubstring("must be an integer"));
  CHECK_THROWS_WITH(message({{"pair", x}, {"repeats", 2}}), ContainsSubstring(R"("pair" must be a tuple or a list)"));
  CHECK_THROWS_WITH(message({{"x", x}}), ContainsSubstring("is given twice"));
  CHECK_THROWS_WITH(message({{"pear", pair}}), ContainsSubstring(R"(no input "pear")"));
  CHECK_THROWS_WITH(message({{"pair", pair}, {"repeats", 2}, {"gain", 0.25}}),
                    ContainsSubstring(R"("gain" must be 0.5)"));
}

TEST_CASE("an input outside the export's ranges is named, with its dimension and the range", "[pt2]") {
  const Loaded mlp = load_program("mlp");
  CHECK_THROWS_AS(mlp(at::zeros({65, 8})), Error);
  CHECK_THROWS_WITH(mlp(at::zeros({65, 8})),
                    R"(dimension 0 of the input "input" is 65, but the model was exported for 0 to 64)");
  CHECK_THROWS_WITH(mlp(at::zeros({4, 9})), ContainsSubstring("dimension 1") && ContainsSubstring("dynamic_shapes"));
  CHECK_THROWS_WITH(mlp(at::zeros({8})), ContainsSubstring("must have 2 dimensions"));
  CHECK_THROWS_WITH(mlp(at::zeros({4, 8}, at::kDouble)), ContainsSubstring("must have the dtype Float"));
  CHECK_THROWS_WITH(mlp(at::Tensor()), ContainsSubstring("undefined"));
  CHECK_THROWS_WITH(mlp(3), ContainsSubstring("must be a tensor"));
  CHECK_THROWS_WITH(mlp(at::zeros({4, 8}), 1), ContainsSubstring("takes 1 arguments"));

  const Loaded related = load_program("relations");
  const auto call = [&](int64_t half, int64_t whole, int64_t even) {
    return related(at::zeros(half), at::zeros(whole), at::zeros(even));
  };
  CHECK_THROWS_WITH(call(2, 7, 6), ContainsSubstring("for 3 to 20"));
  CHECK_THROWS_WITH(call(4, 11, 6), ContainsSubstring(R"(which dimension 0 of "half" makes 9)"));
  CHECK_THROWS_WITH(call(4, 9, 7), ContainsSubstring("% 2") && ContainsSubstring("is 7"));
  CHECK(mlp.stats().calls + related.stats().calls == 0);
}

TEST_CASE("inputs may be laid out, aliased and tracked in any way", "[pt2]") {
  const Loaded mlp = load_program("mlp.core");
  const at::Tensor wide = at::randn({8, 12});
  for (const at::Tensor& x : {wide.t(), wide.t().slice(0, 3, 9), wide.flatten().slice(0, 5, 37).view({4, 8}),
                              wide[0].slice(0, 0, 8).expand({5, 8})})
    CHECK(difference(mlp(x), {mlp.eager(x.contiguous())}).empty());

  const at::Tensor tracked = at::randn({4, 8}).requires_grad_();
  const at::Tensor twin = tracked.detach().requires_grad_();
  mlp(tracked).toTensor().sum().backward();
  mlp.eager(twin).toTensor().sum().backward();
  CHECK(difference(tracked.grad(), twin.grad()).empty());

  at::autocast::set_autocast_enabled(at::kCPU, true);
  const at::Tensor low = mlp(wide.t()).toTensor();
  at::autocast::set_autocast_enabled(at::kCPU, false);
  CHECK(low.scalar_type() == at::kBFloat16);

  const Loaded writer = load_program("writes_input");
  for (const int64_t shift : {6, 0, 3, 6, 3, 0}) {
    const at::Tensor own = at::arange(12, at::kFloat);
    const at::Tensor copy = own.clone();
    const int64_t version = own._version();
    const c10::IValue result = writer(own.narrow(0, 0, 6), own.narrow(0, shift, 6));
    CHECK(difference(result, {writer.eager(copy.narrow(0, 0, 6), copy.narrow(0, shift, 6))}).empty());
    CHECK(own.equal(copy));
    CHECK(own._version() > version);
  }
}

TEST_CASE("a result that is a weight may be written", "[pt2]") {
  const Loaded model = load_program("tied");
  const RecordedCall call = recorded_calls("programs/tied")[0];
  model(call.arguments).toTupleRef().elements()[1].toTensor().zero_();
  CHECK(difference(model(call.arguments), call.results).empty());
}

TEST_CASE("a loaded model may be called inside a compiled function", "[pt2]") {
  const Loaded mlp = load_program("mlp");
  const auto fast = wick::compile([&](const at::Tensor& x) { return mlp(x * 2).toTensor() + 1; });
  const at::Tensor x = at::randn({4, 8});
  for (int call = 0; call < 3; ++call)
    CHECK(difference(c10::IValue(fast(x)), {mlp.eager(x * 2).toTensor() + 1}).empty());
  CHECK(mlp.stats().graph_runs == 3);
  const at::Tensor made = wick::compile([] { return at::ones({5, 8}) * 3; })();
  CHECK(difference(mlp(made), {mlp.eager(made)}).empty());
}

TEST_CASE("a precision applies to a loaded model", "[pt2]") {
  const at::Tensor x = at::randn({4, 8});
  const Loaded exact = load_program("large");
  const Loaded rounded = load_program("large", {.precision = Precision::Int8});
  CHECK(at::cosine_similarity(rounded(x).toTensor().flatten(), exact(x).toTensor().flatten(), 0).item<double>() >
        0.999);
  if (generates_code()) CHECK(2 * rounded.stats().memory_bytes < exact.stats().memory_bytes);
}

}  // namespace
}  // namespace wick::test
