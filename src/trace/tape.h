// The graph that a call is recording, with the storages that it reads and makes.
#pragma once

#include "cache/cache.h"
#include "ops/ranges.h"
#include "trace/inputs.h"
#include "trace/pending.h"

namespace wick::detail {

class Function;

/// The session's mutex guards it.
class Tape {
 public:
  /// The lengths of the tape's arrays, to go back to if an operator is declined.
  struct Mark {
    size_t arguments, lists, slots, tensors, preconditions;
    int32_t inputs;
  };

  Tape();

  void begin_call(int64_t number) { lookup_.call = number; }
  [[nodiscard]] uint64_t epoch() const { return epoch_; }
  /// Whether an operator that computes something has been recorded.
  [[nodiscard]] bool has_work() const { return has_work_; }
  [[nodiscard]] bool is_empty() const { return graph.tensors.empty(); }
  bool is_full() {
    return graph.nodes.size() >= kMostNodes || graph.tensors.size() >= kMostTensors / 2 || inputs.hoard_memory();
  }
  [[nodiscard]] Mark mark() const {
    return {graph.arguments.size(), graph.lists.size(),         graph.argument_slots.size(),
            graph.tensors.size(),   graph.preconditions.size(), inputs.size()};
  }
  void roll_back(const Mark& mark);

  [[nodiscard]] bool has_room_for_input() const { return graph.tensors.size() < kMostTensors; }
  c10::Storage add_storage(Session& session, int64_t bytes, bool is_written);
  /// Makes an input's storage pending until the flush, if it can be.
  bool reopen(const c10::Storage& storage, Session& session);
  /// Notes that an operator reads or writes one of the storages that the graph makes.
  void use_storage(int32_t home) { pending(storages_[home]).is_used = true; }
  /// Whether `storage` is the one that the graph makes at `home`, and has no data yet.
  [[nodiscard]] bool is_pending(int32_t home, c10::StorageImpl* storage) const {
    return storages_[home].unsafeGetStorageImpl() == storage && PendingStorage::if_pending(storage) != nullptr;
  }
  void add_node(const ops::Graph::Node& node, bool computes) {
    graph.nodes.push_back(node);
    has_work_ |= computes;
  }

  /// For a tensor without data, the addresses count from the start of its storage.
  [[nodiscard]] Extent extent_of(const ops::Tensor& tensor) const;

  /// Runs the graph and empties the tape. `on_result` sees each storage that got data. If the graph throws, the results
  /// that are still held keep the error.
  void flush(Function& function, absl::FunctionRef<void(const c10::Storage&)> on_result);

  /// One of the storages that the graph makes.
  [[nodiscard]] const c10::Storage& storage(int32_t home) const { return storages_[home]; }
  /// Forgets the graph. Tensors that it has made never get data.
  void clear();

  ops::Graph graph;
  Inputs inputs{graph};
  ops::RangeProver ranges{graph};

 private:
  static constexpr size_t kMostNodes = 4096;
  static constexpr size_t kMostTensors = 16384;

  static PendingStorage& pending(const c10::Storage& storage) {
    return static_cast<PendingStorage&>(*storage.unsafeGetStorageImpl());
  }
  void find_alias_sets();
  void run(Function& function);

  uint64_t epoch_ = 0;
  bool has_work_ = false;
  std::vector<c10::Storage> storages_;
  std::vector<PendingStorage*> reopened_;  // Their inputs keep them alive.
  std::vector<char*> addresses_;
  std::vector<c10::StorageImpl*> frozen_storages_;
  Lookup lookup_;
};

}  // namespace wick::detail
