#include "peer.h"

#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <system_error>

#include "export.h"
#include "timing.h"

namespace wick::bench {
namespace {

namespace fs = std::filesystem;

// A workload can be so short that subtracting the binding's cost leaves only noise.
constexpr double kShortestCall = 1e-8;

nlohmann::json ask(Process& worker, const nlohmann::json& request) {
  nlohmann::json reply = nlohmann::json::parse(worker.ask(request.dump()));
  if (reply.contains("error")) throw std::runtime_error(reply["error"].get<std::string>());
  return reply;
}

class PeerContender final : public Contender {
 public:
  PeerContender(Process& worker, Profile profile) : worker_(worker), profile_(std::move(profile)) {}

  double round(double seconds) override {
    const nlohmann::json reply = ask(worker_, {{"do", "round"}, {"seconds", seconds}});
    binding_.push_back(reply.at("binding_seconds").get<double>());
    return std::max(reply.at("seconds").get<double>() - binding_.back(), kShortestCall);
  }

  [[nodiscard]] Profile profile() const override {
    Profile profile = profile_;
    if (!binding_.empty()) profile.binding_seconds = summarise(binding_).median;
    return profile;
  }

 private:
  Process& worker_;
  Profile profile_;
  std::vector<double> binding_;
};

/// A new temporary folder, removed with its contents.
class Scratch {
 public:
  Scratch() {
    std::string pattern = fs::temp_directory_path() / "wick-benchmark-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
    path_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace

Peer::Peer(std::string_view name, const fs::path& environments, int threads)
    : command_{environments / name / "bin" / "python", WICK_BENCH_WORKER, std::string(name), std::to_string(threads)} {
  start();
}

std::unique_ptr<Contender> Peer::load(const Workload& workload) {
  if (!worker_ || worker_->ended()) start();
  return std::make_unique<PeerContender>(*worker_, compile(workload));
}

void Peer::start() {
  version_ = ask(worker_.emplace(command_), {{"do", "start"}}).at("version");
  startup_seconds_ = compile(*startup_workload()).compile_seconds;
  compile(*noop_workload());
  ask(*worker_, {{"do", "keep_as_binding"}});
}

Profile Peer::compile(const Workload& workload) {
  const Scratch folder;
  const fs::path result = folder.path() / "result.bin";
  export_workload(workload, folder.path());
  const nlohmann::json reply = ask(*worker_, {{"do", "load"}, {"folder", folder.path()}, {"result", result}});
  return {.compile_seconds = reply.at("compile_seconds"), .error = check_exported_result(workload, result)};
}

}  // namespace wick::bench
