// Runs the contenders against each other on one workload after another.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "contender.h"
#include "peer.h"
#include "timing.h"

namespace wick::bench {

/// A contender's one-off costs in this process, found on a workload that is not measured.
struct Startup {
  std::string contender;
  double seconds = 0;
  std::string version{};  ///< Of a peer.
  std::string failure{};  ///< If set, the contender takes no further part.
};

struct Result {
  std::string contender;
  std::string failure{};  ///< If set, the rest is empty.
  Profile profile{};
  Timing timing{};
};

struct Comparison {
  CatalogEntry workload;
  Work work;
  double peak_flops = 0;  ///< Per second.
  double traffic_seconds = 0;
  std::vector<Result> results{};

  /// The greater of the arithmetic at the FMA peak and the traffic at the measured bandwidth.
  [[nodiscard]] double limit_seconds() const { return std::max(work.flops / peak_flops, traffic_seconds); }
  /// Null if the contender failed or did not run.
  [[nodiscard]] const Result* find(std::string_view contender) const;
  /// The fastest contender that is not wick, or null.
  [[nodiscard]] const Result* best_peer() const;
};

class Field {
 public:
  /// Starts each contender. `peer_environments` is needed only if some are peers.
  Field(const std::vector<std::string>& contenders, const std::filesystem::path& peer_environments, int threads);

  [[nodiscard]] const std::vector<Startup>& startups() const { return startups_; }

  /// A contender that fails is recorded as such, and the others go on.
  Comparison compare(const CatalogEntry& entry, const Schedule& schedule);

  std::unique_ptr<Contender> make(const std::string& contender, const std::shared_ptr<const Workload>& workload);

 private:
  Startup start(const std::string& contender, const std::filesystem::path& peer_environments);

  int threads_;
  std::map<std::string, Peer> peers_;
  std::vector<Startup> startups_;
};

}  // namespace wick::bench
