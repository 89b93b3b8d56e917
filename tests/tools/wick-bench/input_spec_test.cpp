#include <wick-bench/error.h>
#include <wick-bench/input_spec.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace wick_bench {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using Integers = Range<int64_t>;

template <class Spec>
Spec parse(const std::string& text) {
  return std::get<Spec>(parse_inputs({text}).specs.at(0));
}

}  // namespace

TEST_CASE("a tensor has a dtype and sizes") {
  const Inputs inputs = parse_inputs({GENERATE("i64[1..8,0,16]", " Int64 [ 1 .. 8, 0, 16 ] ")});
  CHECK(std::get<TensorSpec>(inputs.specs.at(0)).dtype == c10::kLong);
  CHECK(inputs.sizes == std::vector<Integers>{{1, 8}, {0, 0}, {16, 16}});
  CHECK(parse<TensorSpec>("f32[]").dimensions.empty());
  for (const std::string name : {"f32", "f64", "f16", "bf16", "i64", "i32", "i16", "i8", "u8", "bool"}) {
    CHECK(name_of(parse<TensorSpec>(name + "[1]").dtype) == name);
  }
}

TEST_CASE("only dimensions of one name share a size") {
  const Inputs inputs = parse_inputs({"f32[b=1..8,n=4,1..8]", "f32[n,b=1..8,1..8]"});
  const auto first = std::get<TensorSpec>(inputs.specs.at(0)).dimensions;
  const auto second = std::get<TensorSpec>(inputs.specs.at(1)).dimensions;
  CHECK(first[0] == second[1]);
  CHECK(first[1] == second[0]);
  CHECK(first[2] != second[2]);
}

TEST_CASE("values have a range, or a default") {
  CHECK(parse<TensorSpec>("f32[2]").values == Values());
  CHECK(parse<TensorSpec>("i64[2]").values == Values(Integers{0, 1}));
  CHECK(parse<TensorSpec>("i8[2]=-128..127").values == Values(Integers{-128, 127}));
  CHECK(parse<TensorSpec>("bool[2]=1").values == Values(Integers{1, 1}));
  CHECK(parse<TensorSpec>("f32[2]=-0.5..1e2").values == Values(Range<double>{-0.5, 100}));
}

TEST_CASE("other inputs are plain arguments and files") {
  CHECK(parse<int64_t>("-3") == -3);
  CHECK(parse<double>("3.0") == 3);
  CHECK(parse<bool>("True"));
  CHECK_FALSE(parse<bool>("false"));
  CHECK_NOTHROW(parse<std::nullopt_t>("None"));
  CHECK(parse<SavedSpec>("@my inputs[1].pt").path == "my inputs[1].pt");
}

TEST_CASE("a bad input is quoted, with what is wrong") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"", "expected a tensor"},
      {"inputs.pt", "a saved file as @inputs.pt"},
      {"@", "a file's name"},
      {"float[2]", "'float' is not a dtype. Use one of f32, f64"},
      {"f32[2,", "] is missing"},
      {"f32[2,,3]", "'' is not a 64-bit integer"},
      {"f32[2x3]", "'2x3' is not a 64-bit integer"},
      {"f32[-1,3]", "write a range"},
      {"f32[8..1]", "lower end first"},
      {"f32[1...8]", "two dots"},
      {"f32[b]", "as in b=1..8"},
      {"f32[b=2,b=3]", "b already has other sizes"},
      {"f32[2=3]", "'2' is not a name"},
      {"f32[2],f32[2]", "its own --input"},
      {"f32[2]=nan", "not a finite number"},
      {"i64[2]=0.5", "not a 64-bit integer"},
      {"u8[2]=0..256", "u8 holds only 0..255"},
      {"f32[0,4294967296,4294967296]", "more than 8 GiB"},
  }));
  CHECK_THROWS_AS(parse_inputs({text}), UserError);
  CHECK_THROWS_WITH(parse_inputs({text}), StartsWith("--input '" + text + "': ") && ContainsSubstring(cause));
}

}  // namespace wick_bench
