// A workload's TorchScript trace, which is both a contender and what the peers are given.
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/tracer.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "export.h"
#include "workload.h"

namespace wick::bench {
namespace {

torch::jit::Stack as_stack(const Inputs& inputs) { return {inputs.begin(), inputs.end()}; }

/// Captured tensors and sizes become constants of the graph.
torch::jit::Module trace(const Workload& workload) {
  torch::jit::Module module("__torch__.Workload");
  module.register_attribute("training", c10::BoolType::get(), false);
  const auto body = [&](const torch::jit::Stack& stack) {
    Inputs inputs;
    for (const c10::IValue& value : stack) inputs.push_back(value.toTensor());
    return torch::jit::Stack{workload.function(inputs)};
  };
  const auto unnamed = [](const at::Tensor& /*tensor*/) { return std::string(); };
  const auto traced = torch::jit::tracer::trace(as_stack(workload.inputs), body, unnamed, /*strict=*/true,
                                                /*force_outplace=*/false, &module);
  const c10::QualifiedName name("__torch__.Workload.forward");
  module.type()->addMethod(module._ivalue()->compilation_unit()->create_function(name, traced.first->graph));
  return module;
}

std::string numpy_dtype(at::ScalarType dtype) {
  switch (dtype) {
    case at::kFloat: return "float32";
    case at::kLong: return "int64";
    case at::kByte: return "uint8";
    default: throw std::invalid_argument(c10::str("cannot export an input of dtype ", dtype));
  }
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace

Function torchscript_function(const Workload& workload) {
  torch::jit::Module frozen = torch::jit::freeze(trace(workload));
  const torch::jit::Module module = torch::jit::optimize_for_inference(frozen);
  // A Method does not keep its module's code alive.
  return [module, forward = module.get_method("forward")](const Inputs& inputs) {
    return forward(as_stack(inputs)).toTensor();
  };
}

void export_workload(const Workload& workload, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  trace(workload).save((folder / "trace.pt").string());
  nlohmann::json manifest;
  for (const at::Tensor& input : workload.inputs) {
    const std::string file = c10::str("input", manifest.size(), ".bin");
    const at::Tensor dense = input.contiguous();
    write_file(folder / file, {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
    manifest.push_back({{"file", file}, {"dtype", numpy_dtype(dense.scalar_type())}, {"sizes", dense.sizes().vec()}});
  }
  write_file(folder / "inputs.json", manifest.dump());
}

double check_exported_result(const Workload& workload, const std::filesystem::path& file) {
  const at::Tensor result = workload.expected.new_empty(workload.expected.sizes());
  if (std::filesystem::file_size(file) != result.nbytes()) throw std::runtime_error("the result has the wrong size");
  std::ifstream(file, std::ios::binary)
      .read(static_cast<char*>(result.mutable_data_ptr()), static_cast<std::streamsize>(result.nbytes()));
  return check_values(result, workload.expected);
}

}  // namespace wick::bench
