#include "cache/cache.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "graph/operator.h"
#include "ops/replay.h"
#include "runtime/heap_bytes.h"

namespace wick::detail {
namespace {

constexpr int kMostUnusedGraphs = 32;
constexpr size_t kMostSighted = 4096;
constexpr int64_t kShortestPause = 16;
constexpr int64_t kLongestPause = 1 << 16;

/// Everything about a graph but its slots, as bytes.
void write_structure(const ops::Graph& graph, std::string& structure) {
  const size_t words = 6 + 2 * graph.nodes.size() + 2 * graph.inputs.size() + 2 * graph.arguments.size() +
                       graph.lists.size() + graph.outputs.size();
  structure.resize(words * sizeof(int32_t));
  char* next = structure.data();
  const auto write = [&](size_t value) {
    const auto word = static_cast<int32_t>(value);
    next = static_cast<char*>(mempcpy(next, &word, sizeof(word)));
  };
  const auto write_all = [&](const auto& items) {
    write(items.size());
    if (!items.empty()) next = static_cast<char*>(mempcpy(next, items.data(), items.size() * sizeof(items[0])));
  };
  write(graph.meets_preconditions ? 1 : 0);
  write(graph.nodes.size());
  for (const ops::Graph::Node& node : graph.nodes) {
    write(node.op->number);
    write(node.result_count);
  }
  write(graph.inputs.size());
  for (const ops::TensorId id : graph.inputs) {
    const ops::Tensor& input = graph.tensors[id];
    write(id);
    write(static_cast<size_t>(input.dtype) | input.rank() << 8 | (input.is_wrapped_number ? 1 << 16 : 0) |
          (input.is_frozen ? 1 << 17 : 0));
  }
  static_assert(sizeof(ops::Argument) == 2 * sizeof(int32_t) &&
                std::has_unique_object_representations_v<ops::Argument>);
  write_all(graph.arguments);
  write_all(graph.lists);
  write_all(graph.outputs);
}

}  // namespace

Cache::Cache(const Options& options, Journal& journal)
    : options_(options), journal_(journal), compiler_(options, journal) {}

std::shared_ptr<Version> Cache::find_without_compiling(const ops::Graph& graph, Lookup& lookup) const {
  write_structure(graph, lookup.structure);
  lookup.slots.clear();
  collect_slots(graph, lookup.slots);
  return find_compiled(lookup);
}

std::shared_ptr<Version> Cache::find(const ops::Graph& graph, Lookup& lookup) {
  if (std::shared_ptr<Version> version = find_without_compiling(graph, lookup)) return version;
  try {
    return compile(graph, lookup);
  } catch (const std::bad_alloc&) {
    note_lack_of_memory();
    return nullptr;
  }
}

void Cache::note_lack_of_memory() noexcept {
  try {
    compiler_.note_failure("memory ran out while a graph was compiled",
                           "It runs on the reference backend. wick tries again after some runs, and ever more rarely.");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the call matters more than the note
  }
}

std::shared_ptr<Version> Cache::find_compiled(Lookup& lookup) const {
  const absl::ReaderMutexLock lock(&mutex_);
  const auto bucket = buckets_.find(lookup.structure);
  if (bucket == buckets_.end()) return nullptr;
  // Older versions have more constants, so they are the faster where they apply.
  for (const std::shared_ptr<Version>& version : bucket->second->versions) {
    if (version->guards.admits(lookup.slots, lookup.values)) return version;
  }
  return nullptr;
}

std::shared_ptr<Version> Cache::compile(const ops::Graph& graph, Lookup& lookup) {
  if (is_sealed_) {
    note("a graph missed the cache after seal()",
         "It ran on the reference backend. Warm up with such inputs before sealing.");
    return nullptr;
  }
  const std::shared_ptr<Bucket> bucket = find_or_add_bucket(lookup);
  if (bucket == nullptr) {
    note("new graph structures keep coming",
         "Each is now compiled only when it comes a second time. A loop of varying length does this.");
    return nullptr;
  }
  const absl::MutexLock turn(&bucket->compiling);
  if (std::shared_ptr<Version> version = find_compiled(lookup)) return version;
  if (bucket->misses_to_skip > 0) {
    --bucket->misses_to_skip;
    return nullptr;
  }
  try {
    return add_version(graph, lookup, bucket);
  } catch (const std::bad_alloc&) {
    bucket->misses_to_skip = bucket->pause = std::clamp(2 * bucket->pause, kShortestPause, kLongestPause);
    throw;
  }
}

std::shared_ptr<Version> Cache::add_version(const ops::Graph& graph, Lookup& lookup,
                                            const std::shared_ptr<Bucket>& bucket) {
  const std::vector<std::shared_ptr<Version>> versions = [&] {
    const absl::ReaderMutexLock lock(&mutex_);
    return bucket->versions;
  }();
  if (std::ssize(versions) >= options_.recompile_limit) {
    note(absl::StrCat("graph ", bucket->id, " has reached the recompile limit of ", options_.recompile_limit),
         "Calls that its versions do not cover run on the reference backend. See the recompiles, or raise "
         "Options::recompile_limit.");
    return nullptr;
  }

  if (bucket->first_slots.empty()) bucket->first_slots = lookup.slots;
  bucket->changed.resize(lookup.slots.size());
  const std::vector<bool> changed_before = bucket->changed;
  const Slots slots(graph);
  for (size_t slot = 0; slot < lookup.slots.size(); ++slot) {
    if (lookup.slots[slot] != bucket->first_slots[slot] && !slots.is_real(slot)) bucket->changed[slot] = true;
  }
  if (!versions.empty()) report_recompile(graph, lookup, *bucket, *versions.back(), bucket->changed != changed_before);

  const std::shared_ptr<Version> version = compiler_.compile({graph, bucket->id, bucket->changed});
  journal_.counters.compiles.add();
  const int64_t bucket_bytes = versions.empty() ? std::ssize(lookup.structure) + heap_bytes(bucket->first_slots) : 0;
  version->memory.emplace(journal_.counters.memory_bytes,
                          bucket_bytes + version->guards.bytes() + (version->plan ? version->plan->bytes() : 0));
  insert(lookup.structure, bucket, version);
  return version->guards.admits(lookup.slots, lookup.values) ? version : nullptr;
}

std::shared_ptr<Cache::Bucket> Cache::find_or_add_bucket(const Lookup& lookup) {
  const std::string& structure = lookup.structure;
  const absl::MutexLock lock(&mutex_);
  if (const auto found = buckets_.find(structure); found != buckets_.end()) return found->second;
  if (sighted_.size() >= kMostSighted) sighted_.clear();
  if (are_structures_churning() && sighted_.insert(absl::HashOf(structure))) return nullptr;
  const auto bucket = std::make_shared<Bucket>();
  bucket->id = next_id_++;
  bucket->first_call = lookup.call;
  return buckets_[structure] = bucket;
}

// The graphs of one call have had no chance to run again, so they count as one while the cache has room for them.
bool Cache::are_structures_churning() const {
  std::vector<int64_t> calls;
  for (const auto& [structure, bucket] : buckets_) {
    if (bucket->versions.size() == 1 && bucket->versions[0]->runs.total() <= 1) calls.push_back(bucket->first_call);
  }
  if (version_count_ < options_.max_graphs) {
    std::ranges::sort(calls);
    calls.erase(std::ranges::unique(calls).begin(), calls.end());
  }
  return std::ssize(calls) >= kMostUnusedGraphs;
}

void Cache::report_recompile(const ops::Graph& graph, const Lookup& lookup, const Bucket& bucket, const Version& newest,
                             bool has_new_symbols) {
  const std::string subject = absl::StrCat("graph ", bucket.id);
  const std::string reason = newest.guards.explain_failure(Slots(graph), lookup.slots);
  std::string_view hint = "This case gets a version of its own, as sizes 0 and 1 do.";
  if (has_new_symbols && options_.dynamic == Dynamic::Auto)
    hint = "What changed is symbolic from here on. Sizes 0 and 1 keep versions of their own.";
  if (options_.dynamic == Dynamic::Never) hint = "Under Dynamic::Never each new value compiles again.";
  journal_.counters.recompiles.add();
  journal_.record({EventKind::Recompile, reason, hint, subject}, options_.background ? lookup.site : find_call_site());
}

void Cache::insert(const std::string& structure, const std::shared_ptr<Bucket>& bucket,
                   const std::shared_ptr<Version>& version) {
  const absl::MutexLock lock(&mutex_);
  // A reset or an eviction may have removed the bucket meanwhile. Then the version serves this call alone.
  const auto found = buckets_.find(structure);
  if (found == buckets_.end() || found->second != bucket) return;
  version->last_use = journal_.counters.graph_runs.total();
  bucket->versions.push_back(version);
  if (++version_count_ > options_.max_graphs) evict_one();
}

void Cache::evict_one() {
  auto owner = buckets_.end();
  const Version* oldest = nullptr;
  for (auto bucket = buckets_.begin(); bucket != buckets_.end(); ++bucket) {
    for (const std::shared_ptr<Version>& version : bucket->second->versions) {
      if (oldest != nullptr && oldest->last_use <= version->last_use) continue;
      oldest = version.get();
      owner = bucket;
    }
  }
  std::erase_if(owner->second->versions, [&](const auto& version) { return version.get() == oldest; });
  if (owner->second->versions.empty()) buckets_.erase(owner);
  --version_count_;
  note("the least recently used graph was evicted", "If graphs keep compiling again, raise Options::max_graphs.");
}

void Cache::seal() { is_sealed_ = true; }

void Cache::reset() {
  const absl::MutexLock lock(&mutex_);
  buckets_.clear();
  sighted_.clear();
  version_count_ = 0;
  is_sealed_ = false;
}

std::vector<GraphSummary> Cache::summaries() const {
  std::vector<GraphSummary> all;
  const absl::ReaderMutexLock lock(&mutex_);
  for (const auto& [structure, bucket] : buckets_) {
    for (const std::shared_ptr<Version>& version : bucket->versions) {
      all.push_back({.id = bucket->id,
                     .operators = version->operators,
                     .runs = version->runs.total(),
                     .guards = version->guards.lines(),
                     .kernels = version->plan ? version->plan->kernels() : std::vector<KernelSummary>(),
                     .listing = version->listing,
                     .deviation = version->deviation ? version->deviation->get() : std::nullopt});
    }
  }
  std::ranges::stable_sort(all, {}, &GraphSummary::id);
  return all;
}

}  // namespace wick::detail
