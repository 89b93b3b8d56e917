// The graph that a call is recording, with the storages that it reads and makes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "guard/cache.h"
#include "ops/operands.h"
#include "runtime/frozen_weights.h"
#include "trace/pending.h"

namespace wick::detail {

class Function;

/// The addresses that a tensor's elements lie between.
struct Extent {
  uintptr_t begin;
  uintptr_t end;

  [[nodiscard]] bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
};

/// The session's mutex guards it.
class Tape {
 public:
  struct Input {
    c10::Storage storage;
    int32_t previous;  // The input before it on the same storage.
    bool can_defer;
    bool is_read = false;
    size_t checksum = 0;  // Under Options::verify, of its data when it was first read.
  };

  /// The lengths of the tape's arrays, to go back to if an operator is declined.
  struct Mark {
    size_t arguments, lists, slots, tensors, inputs;
  };

  Tape();

  [[nodiscard]] uint64_t epoch() const { return epoch_; }
  /// Whether an operator that computes something has been recorded.
  [[nodiscard]] bool has_work() const { return has_work_; }
  bool is_full() {
    return graph.nodes.size() >= kMostNodes || graph.tensors.size() >= kMostTensors / 2 ||
           (unexamined_bytes_ >= kMostHoardedBytes / 2 && hoards_memory());
  }
  [[nodiscard]] Mark mark() const {
    return {graph.arguments.size(), graph.lists.size(), graph.argument_slots.size(), graph.tensors.size(),
            inputs_.size()};
  }
  void roll_back(const Mark& mark);

  [[nodiscard]] bool has_room_for_input() const { return graph.tensors.size() < kMostTensors; }
  /// The input with this storage and layout, which is added if it is new.
  ops::TensorId add_input(const c10::Storage& storage, const ops::Tensor& layout, bool can_defer, InputOrigin origin);
  Input& input(int32_t number) { return inputs_[number]; }
  /// Notes that an operator reads or writes a tensor.
  void use(const ops::Tensor& tensor, bool takes_checksum);
  c10::Storage add_storage(Session& session, int64_t bytes, bool is_written);
  /// Whether `storage` is the one that the graph makes at `home`, and has no data yet.
  [[nodiscard]] bool is_pending(int32_t home, c10::StorageImpl* storage) const {
    return storages_[home].unsafeGetStorageImpl() == storage && PendingStorage::if_pending(storage) != nullptr;
  }
  void add_node(const ops::Graph::Node& node, bool computes) {
    graph.nodes.push_back(node);
    has_work_ |= computes;
  }

  /// The first element of a tensor that has data.
  [[nodiscard]] char* data_of(const ops::Tensor& tensor) const;
  /// For a tensor without data, the addresses count from the start of its storage.
  [[nodiscard]] Extent extent_of(const ops::Tensor& tensor) const;
  [[nodiscard]] bool has_pending_reads(const c10::StorageImpl& storage) const;
  void stop_deferring(const c10::StorageImpl& storage);

  /// Runs the graph and empties the tape. `on_result` sees each storage that got data. If the graph throws, the results
  /// that are still held keep the error.
  void flush(Function& function, absl::FunctionRef<void(const c10::Storage&)> on_result);

  /// The borrowed memory whose last owner was the tape. Its deleter is the program's code, which may come back to the
  /// session, so it must be released without the mutex.
  std::vector<c10::Storage> take_borrowed() { return std::exchange(borrowed_, {}); }

  ops::Graph graph;
  std::vector<ops::DataCheck> checks;  // Of the operator that is being recorded.

 private:
  static constexpr size_t kMostNodes = 4096;
  static constexpr size_t kMostTensors = 16384;
  static constexpr size_t kMostHoardedBytes = 32 << 20;

  static PendingStorage& pending(const c10::Storage& storage) {
    return static_cast<PendingStorage&>(*storage.unsafeGetStorageImpl());
  }
  [[nodiscard]] int32_t last_input_on(const c10::StorageImpl& storage) const;
  /// Whether the tape alone keeps many bytes of inputs alive, which eager would have freed.
  bool hoards_memory();
  void run(Function& function);
  void mark_frozen_inputs(FrozenWeights& weights);
  [[nodiscard]] size_t checksum_of(const ops::Tensor& tensor) const;
  void check_inputs_unchanged() const;
  void clear();

  uint64_t epoch_ = 0;
  bool has_work_ = false;
  size_t unexamined_bytes_ = 0;  // Of the inputs since hoards_memory() last looked.
  std::vector<Input> inputs_;
  std::vector<InputOrigin> origins_;
  absl::flat_hash_map<const c10::StorageImpl*, int32_t> last_input_on_;
  std::vector<c10::Storage> storages_;
  std::vector<c10::Storage> borrowed_;

  std::vector<char*> addresses_;
  std::vector<FrozenWeights::Sighting> sightings_;
  std::vector<int64_t> serials_;
  Lookup lookup_;
};

}  // namespace wick::detail
