#include "catalog.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "definitions.h"

namespace wick::bench {
namespace {

const std::array kCatalog = std::to_array<CatalogEntry>({
    {"tiny_chain", Group::Tracing, tiny_chain},
    {"bias_gelu_small", Group::Fused, [] { return bias_gelu(8, 768); }},
    {"bias_gelu", Group::Fused, [] { return bias_gelu(512, 3072); }},
    {"rmsnorm", Group::Fused, rmsnorm},
    {"softmax", Group::Fused, softmax},
    {"rotary", Group::Fused, rotary},
    {"preprocess", Group::Fused, preprocess},
    {"planar_guidance", Group::Fused, planar_guidance},
    {"mlp", Group::Model, mlp},
    {"lstm", Group::Model, lstm},
    {"bert16", Group::Model, [] { return bert(16); }},
    {"bert128", Group::Model, [] { return bert(128); }},
    {"resnet18", Group::Model, resnet18},
    {"unet", Group::Model, unet},
    {"detector", Group::Model, detector},
    {"vocoder", Group::Model, vocoder},
    {"dlrm", Group::Model, dlrm},
    {"decode", Group::Model, decode},
    {"nn_lstm", Group::Stock, stock_lstm},
    {"nn_gru", Group::Stock, stock_gru},
    {"nn_encoder", Group::Stock, stock_encoder},
    {"python_encoder", Group::Stock, python_encoder},
    {"depthwise", Group::Stock, depthwise_network},
    {"break_every_op", Group::Overhead, break_every_op},
    {"nothing_to_compile", Group::Overhead, nothing_to_compile},
});

std::shared_ptr<const Workload> with_expected(Workload workload) {
  workload.expected = workload.function(workload.inputs);
  return std::make_shared<const Workload>(std::move(workload));
}

int64_t bytes_of(const std::vector<at::Tensor>& tensors) {
  int64_t total = 0;
  for (const at::Tensor& tensor : tensors) total += static_cast<int64_t>(tensor.nbytes());
  return total;
}

}  // namespace

std::span<const CatalogEntry> catalog() { return kCatalog; }

const CatalogEntry& find_workload(std::string_view name) {
  const auto* entry = std::ranges::find(kCatalog, name, &CatalogEntry::name);
  if (entry == kCatalog.end()) throw std::invalid_argument("no workload is called " + std::string(name));
  return *entry;
}

std::shared_ptr<const Workload> instantiate(const CatalogEntry& entry) {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  generator.set_current_seed(0);
  return with_expected(entry.define());
}

std::shared_ptr<const Workload> startup_workload() {
  const auto inputs = [](int64_t rows) { return Inputs{at::randn({rows, 19})}; };
  const auto function = [](const Inputs& in) { return (in[0].abs() + 3.0).sqrt().sum(-1); };
  return with_expected(at_sizes({3, 5, 7}, inputs, function));
}

std::shared_ptr<const Workload> noop_workload() {
  return with_expected({.function = [](const Inputs& in) { return in[0].relu(); }, .inputs = {at::rand({1})}});
}

Work work_of(const Workload& workload) {
  return {.flops = workload.flops,
          .bytes_read = bytes_of(workload.inputs) + bytes_of(workload.weights) - workload.unread_bytes,
          .bytes_written = bytes_of({workload.expected}),
          .weight_bytes = bytes_of(workload.weights)};
}

}  // namespace wick::bench
