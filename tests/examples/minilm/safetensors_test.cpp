#include <common/safetensors.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#include <limits>

#include "folder.h"

namespace minilm::test {
namespace {

constexpr const char* kName = "model.safetensors";

std::string two_tensors() {
  return safetensors_bytes(
      {{.name = "a", .shape = {1}, .values = {9}}, {.name = "w", .shape = {1, 2}, .values = {1.5, -2}}});
}

std::vector<float> read_w(const Folder& folder, const std::string& bytes) {
  folder.write(kName, bytes);
  std::vector<float> values(2);
  common::Safetensors(folder / kName).read("w", {1, 2}, values);
  return values;
}

}  // namespace

TEST_CASE("a tensor is read from its offset") { CHECK(read_w(Folder(), two_tensors()) == std::vector<float>{1.5, -2}); }

TEST_CASE("a bf16 tensor is widened") {
  const std::string header = R"({"w": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [0, 4]}})";
  CHECK(read_w(Folder(), safetensors_bytes(header, "\xC0\x3F\x20\xC0")) == std::vector<float>{1.5, -2.5});
}

TEST_CASE("a safetensors file cut at any byte is named") {
  const Folder folder;
  const std::string bytes = two_tensors();
  for (size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_WITH(read_w(folder, bytes.substr(0, size)),
                      folder.blames(kName, size < 8 ? "too short" : "truncated"));
  }
}

TEST_CASE("a damaged header is named, with the cause") {
  const auto [header, cause] = GENERATE(table<std::string, std::string>({
      {R"({"w": )", "bad JSON"},
      {R"([])", "expected a JSON object"},
      {R"({"w": 1})", "tensor w has a bad"},
      {R"({"w": {"dtype": 32, "shape": [1, 2], "data_offsets": [0, 8]}})", "tensor w has a bad"},
      {R"({"w": {"dtype": "F32", "shape": [-1, -2], "data_offsets": [0, 8]}})", "tensor w has a bad"},
      {R"({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [8]}})", "tensor w has a bad"},
      {R"({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [8, 0]}})", "tensor w has a bad"},
      {R"({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 18446744073709551615]}})", "tensor w has a bad"},
      {R"({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [8, 16]}})", "tensor w ends at byte 16"},
      {R"({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [4, 8]}})", "leave a gap"},
      {R"({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 4]}})", "4 bytes after its last tensor"},
      {R"({"w": {"dtype": "F16", "shape": [1, 4], "data_offsets": [0, 8]}})", "tensor w has dtype F16"},
      {R"({"w": {"dtype": "F32", "shape": [2, 1], "data_offsets": [0, 8]}})", "tensor w has shape [2,1]"},
      {R"({"v": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]}})", "tensor w is missing"},
  }));
  const Folder folder;
  CHECK_THROWS_WITH(read_w(folder, safetensors_bytes(header, "12345678")), folder.blames(kName, cause));
}

TEST_CASE("damaged data is named, with the cause") {
  const Folder folder;
  const auto w = [](const std::vector<float>& values) {
    return safetensors_bytes({{.name = "w", .shape = {1, 2}, .values = values}});
  };
  CHECK_THROWS_WITH(read_w(folder, "<html>Not found</html>"), folder.blames(kName, "bad header length"));
  CHECK_THROWS_WITH(read_w(folder, w({1, 2, 3})), folder.blames(kName, "tensor w has 12 bytes"));
  CHECK_THROWS_WITH(read_w(folder, w({1, std::numeric_limits<float>::quiet_NaN()})), folder.blames(kName, "NaN"));
}

}  // namespace minilm::test
