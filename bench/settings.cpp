#include "settings.h"

#include <CLI/CLI.hpp>
#include <filesystem>

#include "catalog.h"
#include "contender.h"
#include "operators.h"
#include "peer.h"

namespace wick::bench {
namespace {

using Names = std::vector<std::string>;

// Fewer and shorter rounds than a workload gets, for a sweep of about a minute.
constexpr Schedule kSweepSchedule{.rounds = 7, .round_seconds = 0.006};

// OpenMP's idle threads spin for 200 ms.
constexpr double kSpinSeconds = 0.25;

Names workload_names() {
  Names names;
  for (const CatalogEntry& entry : catalog()) names.emplace_back(entry.name);
  return names;
}

Names with_peers(Names names) {
  names.insert(names.end(), kPeers.begin(), kPeers.end());
  return names;
}

CLI::Option* add_list(CLI::App& app, const std::string& flag, Names& list, const Names& choices,
                      const std::string& help) {
  return app.add_option(flag, list, help)->delimiter(',')->check(CLI::IsMember(choices));
}

void add_options(CLI::App& app, Settings& settings) {
  const Names contenders = with_peers({kLocalContenders.begin(), kLocalContenders.end()});
  add_list(app, "-w,--workloads", settings.workloads, workload_names(), "Separated by commas. Default: all");
  add_list(app, "-c,--contenders", settings.contenders, contenders,
           "Separated by commas. Default: all, but the peers only with --peers");
  app.add_option("--peers", settings.peers, "The folder of environments that scripts/peers installs")
      ->check(CLI::ExistingDirectory);
  app.add_option("--exported", settings.exported, "Time the models that scripts/export_models.py left in this folder")
      ->check(CLI::ExistingDirectory)
      ->excludes("--workloads", "--peers");
  app.add_option("-t,--threads", settings.threads, "For every contender. Default: 1")->check(CLI::Range(1, 1024));
  app.add_option("-r,--rounds", settings.schedule.rounds, "For each contender. Default: 21, or 7 in a sweep")
      ->check(CLI::Range(1, 100000));
  app.add_option("--json", settings.json, "Also write the results to this file");
  app.add_option("--loop", settings.loop_seconds, "Only run one contender on one workload, for SECONDS")
      ->type_name("SECONDS")
      ->check(CLI::PositiveNumber)
      ->excludes("--json", "--exported");
}

void add_sweep_options(CLI::App& app, Settings& settings) {
  CLI::Option* sweep = app.add_flag("--sweep", settings.sweep, "Time single operators, wick against eager");
  sweep->excludes("--workloads", "--contenders", "--peers", "--exported", "--loop");
  add_list(app, "--dtypes", settings.dtypes, {kDtypes.begin(), kDtypes.end()}, "Separated by commas. Default: f32")
      ->needs(sweep);
  app.add_option("--filter", settings.filter, "Only operators whose name contains this regular expression")
      ->needs(sweep);
  app.add_flag("--all", settings.all, "Print every operator, not only the worst ten")->needs(sweep);
}

bool overwrites_exported(const Settings& settings) {
  namespace fs = std::filesystem;
  const auto is_overwritten = [&](const fs::path& file) {
    std::error_code ignored;
    return (file.extension() == ".pt" || file.extension() == ".inputs") && fs::equivalent(file, settings.json, ignored);
  };
  return !settings.exported.empty() && std::ranges::any_of(fs::directory_iterator(settings.exported), is_overwritten);
}

void validate(const Settings& settings) {
  if (overwrites_exported(settings)) throw CLI::ValidationError("--json would overwrite a file that --exported reads");
  if (settings.loop_seconds > 0 && (settings.workloads.size() != 1 || settings.contenders.size() != 1)) {
    throw CLI::ValidationError("--loop needs one name each in --workloads and --contenders");
  }
  if (settings.peers.empty() && std::ranges::any_of(settings.contenders, is_peer)) {
    throw CLI::ValidationError("a peer needs --peers: run scripts/peers in place of scripts/bench");
  }
}

void fill_in_defaults(Settings& settings, bool rounds_given) {
  if (settings.workloads.empty()) settings.workloads = workload_names();
  if (settings.contenders.empty()) {
    settings.contenders.assign(kLocalContenders.begin(), kLocalContenders.end());
    if (!settings.peers.empty()) settings.contenders = with_peers(settings.contenders);
  }
  if (settings.sweep) {
    settings.schedule.round_seconds = kSweepSchedule.round_seconds;
    if (!rounds_given) settings.schedule.rounds = kSweepSchedule.rounds;
  } else if (settings.threads > 1) {
    settings.schedule.pause_seconds = kSpinSeconds;
  }
}

}  // namespace

std::variant<Settings, int> parse_command_line(int argc, char** argv) {
  CLI::App app("Times wick against eager LibTorch and other compilers. See docs/benchmarks.md.");
  Settings settings;
  add_options(app, settings);
  add_sweep_options(app, settings);
  try {
    app.parse(argc, argv);
    validate(settings);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  fill_in_defaults(settings, app.count("--rounds") > 0);
  return settings;
}

}  // namespace wick::bench
