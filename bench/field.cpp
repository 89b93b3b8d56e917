#include "field.h"

#include <algorithm>

#include "headline.h"
#include "roofline.h"

namespace wick::bench {
namespace {

/// These groups ask only how wick compares with eager. Several of their programs cannot be traced by the others.
bool takes_part(const std::string& contender, Group group) {
  const bool is_against_eager = group == Group::Stock || group == Group::Exported || group == Group::Overhead;
  return !is_against_eager || contender == kEager || is_wick(contender);
}

/// A contender in one comparison, which drops out at its first failure.
struct Entrant {
  Result result;
  std::unique_ptr<Contender> contender{};

  template <class F>
  void attempt(const F& step) {
    if (!result.failure.empty()) return;
    try {
      step();
    } catch (const std::exception& error) {
      result.failure = headline(error);
    }
  }

  double round(double seconds) {
    double time = 0;
    attempt([&] { time = contender->round(seconds); });
    return time;
  }

  Result finish(const Timing& timing) {
    attempt([&] { result = {.contender = result.contender, .profile = contender->profile(), .timing = timing}; });
    return result;
  }
};

}  // namespace

const Result* Comparison::find(std::string_view contender) const {
  const auto result = std::ranges::find(results, contender, &Result::contender);
  return result != results.end() && result->failure.empty() ? &*result : nullptr;
}

const Result* Comparison::best_peer() const {
  const Result* best = nullptr;
  for (const Result& result : results) {
    if (is_wick(result.contender) || !result.failure.empty()) continue;
    if (best == nullptr || result.timing.median < best->timing.median) best = &result;
  }
  return best;
}

Field::Field(const std::vector<std::string>& contenders, const std::filesystem::path& peer_environments, int threads)
    : threads_(threads) {
  for (const std::string& contender : contenders) startups_.push_back(start(contender, peer_environments));
}

Startup Field::start(const std::string& contender, const std::filesystem::path& peer_environments) {
  try {
    if (!is_peer(contender)) {
      return {contender, make(contender, startup_workload())->profile().compile_seconds};
    }
    const Peer& peer = peers_.try_emplace(contender, contender, peer_environments, threads_).first->second;
    return {contender, peer.startup_seconds(), peer.version()};
  } catch (const std::exception& error) {
    return {.contender = contender, .failure = headline(error)};
  }
}

std::unique_ptr<Contender> Field::make(const std::string& contender, const std::shared_ptr<const Workload>& workload) {
  const auto peer = peers_.find(contender);
  return peer != peers_.end() ? peer->second.load(*workload) : make_local_contender(contender, workload);
}

Comparison Field::compare(const CatalogEntry& entry, const Schedule& schedule) {
  const std::shared_ptr<const Workload> workload = instantiate(entry);
  std::vector<Entrant> entrants;
  for (const Startup& startup : startups_) {
    if (!startup.failure.empty() || !takes_part(startup.contender, entry.group)) continue;
    Entrant& entrant = entrants.emplace_back(Entrant{{startup.contender}});
    entrant.attempt([&] { entrant.contender = make(startup.contender, workload); });
  }

  const Work work = work_of(*workload);
  std::vector<Round> rounds{arithmetic_limit(threads_), traffic_limit(work.bytes_read, work.bytes_written, threads_)};
  const size_t limits = rounds.size();
  for (Entrant& entrant : entrants) rounds.emplace_back([&entrant](double seconds) { return entrant.round(seconds); });
  const std::vector<Timing> timings = interleave(rounds, schedule);

  Comparison comparison{entry, work, 1 / timings[0].median, timings[1].median};
  for (size_t i = 0; i < entrants.size(); ++i) comparison.results.push_back(entrants[i].finish(timings[limits + i]));
  return comparison;
}

}  // namespace wick::bench
