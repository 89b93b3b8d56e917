#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "contender.h"
#include "process.h"

namespace wick::bench {

inline constexpr std::array<std::string_view, 3> kPeers{"inductor", "onnxruntime", "openvino"};

inline bool is_peer(std::string_view contender) { return std::ranges::find(kPeers, contender) != kPeers.end(); }

/// Another compiler, in a Python process that runs peers/worker.py. It holds one workload at a time.
class Peer {
 public:
  /// `environments` holds a Python environment named after each peer. Throws if the peer does not work at all.
  Peer(std::string_view name, const std::filesystem::path& environments, int threads);

  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] double startup_seconds() const { return startup_seconds_; }

  /// The contender is good until the next call. A worker that has crashed is replaced.
  std::unique_ptr<Contender> load(const Workload& workload);

 private:
  void start();
  Profile compile(const Workload& workload);

  std::vector<std::string> command_;
  std::optional<Process> worker_;
  std::string version_;
  double startup_seconds_ = 0;
};

}  // namespace wick::bench
