// The workloads by name. This header keeps LibTorch, which is slow to compile, from the code that only times them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wick::bench {

struct Workload;

enum class Group : uint8_t {
  Fused,     ///< A few operators that should become one kernel.
  Tracing,   ///< So little work that the cost of tracing dominates.
  Model,     ///< Mostly matrix products.
  Stock,     ///< LibTorch's own modules.
  Exported,  ///< TorchScript files that the user names.
  Overhead,  ///< Programs that wick cannot speed up, and should hardly slow down.
};

struct CatalogEntry {
  std::string name;
  Group group;
  std::function<Workload()> define;
};

std::span<const CatalogEntry> catalog();

/// Throws std::invalid_argument for an unknown name.
const CatalogEntry& find_workload(std::string_view name);

/// A workload for each model that scripts/export_models.py left in the folder. Throws if there is none.
std::vector<CatalogEntry> exported_workloads(const std::filesystem::path& folder);

/// Draws the weights and inputs, the same in every run, and computes eager's result.
std::shared_ptr<const Workload> instantiate(const CatalogEntry& entry);

/// Shares no kernel with the catalog. Compiling it first takes a contender's one-off costs out of its compile times.
std::shared_ptr<const Workload> startup_workload();

/// Does next to nothing, so that its time is the cost of calling a peer from Python.
std::shared_ptr<const Workload> noop_workload();

/// What any implementation of a workload must do.
struct Work {
  double flops = 0;  ///< Of matrix products and direct convolutions only.
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  int64_t weight_bytes = 0;
};

Work work_of(const Workload& workload);

}  // namespace wick::bench
