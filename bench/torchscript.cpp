// Workloads to and from TorchScript. A workload's trace is both a contender and what the peers are given.
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "check.h"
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

/// The lists of arguments that were saved beside a model.
std::vector<Inputs> read_samples(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  const c10::IValue lists = torch::jit::pickle_load({std::istreambuf_iterator<char>(file), {}});
  std::vector<Inputs> samples;
  for (const c10::IValue& list : lists.toListRef()) {
    Inputs& inputs = samples.emplace_back();
    for (const c10::IValue& tensor : list.toListRef()) inputs.push_back(tensor.toTensor());
  }
  if (samples.size() < 3) throw std::runtime_error(path.string() + " has fewer than three lists of arguments");
  return samples;
}

/// Eager is then TorchScript's interpreter, calling the operators as they were traced.
Workload load_workload(std::filesystem::path path) {
  const torch::jit::Module module = torch::jit::load(path.string());
  const std::vector<Inputs> samples = read_samples(path.replace_extension("inputs"));
  const auto call = [module, forward = module.get_method("forward")](const Inputs& inputs) {
    const torch::jit::GraphOptimizerEnabledGuard unoptimised(false);
    return forward(as_stack(inputs)).toTensor();
  };
  Workload workload{.function = call, .inputs = samples[0], .other_inputs = {samples[1], samples[2]}};
  for (const at::Tensor& parameter : module.parameters()) workload.weights.push_back(parameter);
  for (const at::Tensor& buffer : module.buffers()) workload.weights.push_back(buffer);
  // Which weights a call reads is unknown, and a limit must not be too high.
  for (const at::Tensor& weight : workload.weights) workload.unread_bytes += static_cast<int64_t>(weight.nbytes());
  workload.measured_at_one = true;
  workload.warm_up_calls = 0;
  return workload;
}

}  // namespace

std::vector<CatalogEntry> exported_workloads(const std::filesystem::path& folder) {
  std::vector<CatalogEntry> entries;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = file.path();
    if (path.extension() != ".pt") continue;
    entries.push_back({path.stem().string(), Group::Exported, [path] { return load_workload(path); }});
  }
  if (entries.empty()) throw std::runtime_error(folder.string() + " has no .pt file: run scripts/export_models.py");
  std::ranges::sort(entries, {}, &CatalogEntry::name);
  return entries;
}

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
