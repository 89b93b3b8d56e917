// The guard manager. A graph's structure selects a bucket, and the first version there whose guards admit the call's
// slots runs. On a miss, the slots that differ from the bucket's first call become symbols, and stay so.
//
// Invariants: guards are checked before a kernel sees a pointer. A compile holds no lock that a hit needs. Threads
// that miss in one bucket take turns, so the later ones find the version. A version lives while someone runs it.
#pragma once

#include <absl/synchronization/mutex.h>

#include "compile/compiler.h"
#include "support/hash_table.h"

namespace wick::detail {

/// Memory that lookups reuse, so that a hit allocates nothing.
struct Lookup {
  int64_t call = 0;  // The same for the graphs of one call.
  std::string structure;
  std::vector<int64_t> slots;
  std::vector<int64_t> values;     // For the Formulas of the version that was found.
  const CallSite* site = nullptr;  // Of the call, if another thread compiles for it.
};

class Cache {
 public:
  Cache(const Options& options, Journal& journal);

  /// The version for a graph, compiled now if need be. Null means that the reference backend must run it.
  std::shared_ptr<Version> find(const ops::Graph& graph, Lookup& lookup);

  /// Null if there is none yet.
  std::shared_ptr<Version> find_without_compiling(const ops::Graph& graph, Lookup& lookup) const;

  void seal();
  [[nodiscard]] bool is_sealed() const { return is_sealed_; }
  void reset();
  void note_lack_of_memory() noexcept;
  [[nodiscard]] std::vector<GraphSummary> summaries() const;

 private:
  struct Bucket {
    int64_t id = 0;
    int64_t first_call = 0;
    std::vector<std::shared_ptr<Version>> versions;  // Newest last. The cache's mutex guards them.
    absl::Mutex compiling;                           // Guards the rest.
    std::vector<int64_t> first_slots;
    std::vector<bool> changed;
    int64_t pause = 0;  // How many misses compile nothing since memory last ran out.
    int64_t misses_to_skip = 0;
  };

  std::shared_ptr<Version> find_compiled(Lookup& lookup) const;
  std::shared_ptr<Version> compile(const ops::Graph& graph, Lookup& lookup);
  std::shared_ptr<Version> add_version(const ops::Graph& graph, Lookup& lookup, const std::shared_ptr<Bucket>& bucket);
  std::shared_ptr<Bucket> find_or_add_bucket(const Lookup& lookup);
  [[nodiscard]] bool are_structures_churning() const;
  void report_recompile(const ops::Graph& graph, const Lookup& lookup, const Bucket& bucket, const Version& newest,
                        bool has_new_symbols);
  void insert(const std::string& structure, const std::shared_ptr<Bucket>& bucket,
              const std::shared_ptr<Version>& version);
  void evict_one();
  void note(std::string_view reason, std::string_view hint) {
    journal_.record({EventKind::Note, reason, hint}, nullptr);
  }

  const Options& options_;
  Journal& journal_;
  Compiler compiler_;
  std::atomic<bool> is_sealed_ = false;

  mutable absl::Mutex mutex_;
  HashMap<std::string, std::shared_ptr<Bucket>> buckets_;
  HashSet<size_t> sighted_;  // Hashes of structures that were seen once and not compiled.
  int64_t next_id_ = 0;
  int version_count_ = 0;
};

}  // namespace wick::detail
