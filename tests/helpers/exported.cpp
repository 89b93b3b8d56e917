#include "helpers/exported.h"

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <catch2/catch_test_macros.hpp>
#include <fstream>

#include "ir/tolerance.h"

namespace wick::test {
namespace {

void append_leaves(const c10::IValue& value, std::vector<c10::IValue>& leaves) {
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) append_leaves(entry.value(), leaves);
  } else if (value.isTuple() || value.isList()) {
    for (const c10::IValue& item : value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef())
      append_leaves(item, leaves);
  } else {
    leaves.push_back(value);
  }
}

std::vector<c10::IValue> leaves_of(const c10::IValue& value) {
  std::vector<c10::IValue> leaves;
  append_leaves(value, leaves);
  return leaves;
}

bool is_close_to(const at::Tensor& actual, const at::Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.sizes() != expected.sizes()) return false;
  if (!expected.is_floating_point() || expected.numel() == 0) return actual.equal(expected);
  const auto scale = expected.nan_to_num(0, 0, 0).abs().max().item<double>();
  const double tolerance = tolerance_of(static_cast<Dtype>(expected.scalar_type())).whole_model;
  return actual.to(at::kDouble).allclose(expected.to(at::kDouble), 0, tolerance * scale, true);
}

}  // namespace

std::filesystem::path exported_file(const std::string& name) {
  const std::filesystem::path folder = WICK_TEST_MODELS;
  if (!exists(folder)) SKIP("scripts/test has exported no models into " << folder);
  return folder / name;
}

std::string read_bytes(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

std::vector<RecordedCall> recorded_calls(const std::string& name) {
  const std::string bytes = read_bytes(exported_file(name + ".calls"));
  const c10::IValue all = torch::jit::pickle_load({bytes.begin(), bytes.end()});
  return c10::fmap(all.toListRef(), [](const c10::IValue& each) {
    const auto& parts = each.toTupleRef().elements();
    RecordedCall call{parts[0].toTupleRef().elements().vec(), {}, leaves_of(parts[2]), leaves_of(parts[3])};
    for (const auto& entry : parts[1].toGenericDict()) call.keywords[entry.key().toStringRef()] = entry.value();
    return call;
  });
}

std::string difference(const c10::IValue& actual, const std::vector<c10::IValue>& expected) {
  const std::vector<c10::IValue> leaves = leaves_of(actual);
  if (leaves.size() != expected.size()) return c10::str(leaves.size(), " leaves instead of ", expected.size());
  for (size_t which = 0; which < leaves.size(); ++which) {
    const bool are_tensors = leaves[which].isTensor() && expected[which].isTensor();
    if (are_tensors ? !is_close_to(leaves[which].toTensor(), expected[which].toTensor())
                    : leaves[which] != expected[which])
      return c10::str("leaf ", which, " is ", leaves[which], " instead of ", expected[which]).substr(0, 1000);
  }
  return "";
}

void check_recorded_calls(const Loaded& model, const std::string& name, bool is_compiled) {
  uint64_t seed = 0;
  for (const RecordedCall& call : recorded_calls(name)) {
    CAPTURE(name, seed);
    at::manual_seed(seed++);
    const c10::IValue result =
        is_compiled ? model(call.arguments, call.keywords) : model.eager(call.arguments, call.keywords);
    CHECK(difference(result, call.results).empty());
    CHECK(difference(c10::ivalue::Tuple::create(call.arguments), call.arguments_after).empty());
  }
}

}  // namespace wick::test
