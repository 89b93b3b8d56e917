// The data that a tape's graph reads and did not make.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "graph/graph.h"
#include "watch/barrier.h"
#include "watch/footprint.h"
#include "watch/mirror.h"

namespace wick::detail {

/// The addresses that a tensor's elements lie between.
struct Extent {
  uintptr_t begin;
  uintptr_t end;

  [[nodiscard]] bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
};

/// What an operator reads of an input: a view of it, or only the slices of that which an index picks.
struct Part {
  ops::TensorId view;
  ops::TensorId index = ops::kNoTensor;  // It has data.
  int axis = 0;
};

/// A mirror is only another address for the same input, so a graph is the same with and without it.
struct Input {
  c10::StorageImpl* storage;
  c10::Storage owner;  // Null for borrowed memory, whose release the tape must not delay.
  std::optional<c10::weak_intrusive_ptr<c10::StorageImpl>> pin;  // In its place.
  Role role;
  int32_t previous;  // The input before it on the same storage.
  int64_t first_byte;
  int64_t bytes;
  Mirror mirror{};  // If it has one, that holds all that was read of it. If not, each read has a sample.
  int32_t last_sample = -1;
  bool is_read = false;
  bool is_outdated = false;   // Its mirror serves earlier reads, and later ones need a new input.
  bool is_rewritten = false;  // The graph writes to its storage.
  bool is_on_trial = false;   // It is large, it has a mirror, and nothing that wick has heard would explain a change.

  [[nodiscard]] bool is_borrowed() const { return !owner; }
  [[nodiscard]] char* live_data() const;
  [[nodiscard]] bool has_shrunk() const {
    return bytes > 0 && static_cast<int64_t>(storage->nbytes()) < first_byte + bytes;
  }
};

class Inputs {
 public:
  explicit Inputs(ops::Graph& graph) : graph_(graph) {}

  [[nodiscard]] int32_t size() const { return static_cast<int32_t>(inputs_.size()); }
  Input& operator[](int32_t number) { return inputs_[number]; }
  /// By input, its number in FrozenWeights, or 0.
  [[nodiscard]] std::span<int64_t> serials() { return serials_; }

  /// The input with this storage and layout that is not outdated, if there is one.
  [[nodiscard]] ops::TensorId find(const c10::StorageImpl& storage, const ops::Tensor& layout) const;
  ops::TensorId add(const c10::Storage& storage, const ops::Tensor& layout, const Provenance& provenance);
  /// A guess at the number of the input that a tensor is.
  int32_t& recent_for(const c10::TensorImpl& tensor) {
    return recent_[reinterpret_cast<uintptr_t>(&tensor) / sizeof(tensor) % recent_.size()];
  }
  void roll_back(int32_t count);
  void clear();

  /// The newest input on a storage, or -1.
  [[nodiscard]] int32_t last_on(const c10::StorageImpl& storage) const;
  /// Visits the numbers of the inputs on a storage.
  void for_each_on(const c10::StorageImpl& storage, absl::FunctionRef<void(int32_t)> visit) const;
  [[nodiscard]] bool has_pending_reads(const c10::StorageImpl& storage) const;
  /// The graph writes to this storage, so later operators must find it at the program's own address.
  void mark_rewritten(const c10::StorageImpl& storage);
  [[nodiscard]] bool is_rewritten(const c10::StorageImpl& storage) const {
    return last_on(storage) >= 0 && inputs_[last_on(storage)].is_rewritten;
  }

  /// Where the graph will find the first element of an input, or of a view of one.
  [[nodiscard]] char* data_of(const ops::Tensor& tensor) const;
  /// In the program's own memory.
  [[nodiscard]] char* live_data_of(const ops::Tensor& tensor) const;
  [[nodiscard]] Extent extent_of(const ops::Tensor& tensor) const;

  /// About how many bytes a copy of it would take.
  [[nodiscard]] int64_t bytes_to_copy(const Part& part) const;
  /// The same for the reads of an input that have samples.
  [[nodiscard]] int64_t sampled_bytes(int32_t number) const;
  /// Gives an input a mirror, with the reads that have samples. Returns the bytes copied, unless there is no memory.
  std::optional<int64_t> add_mirror(int32_t number);
  /// Returns the bytes that the mirror lacked.
  int64_t copy(const Part& part);
  /// Whether the program's own memory still agrees with the mirror, within a view or everywhere.
  [[nodiscard]] bool matches_mirror(const ops::Tensor& view) const;
  [[nodiscard]] bool matches_mirror(int32_t number) const;
  void take_sample(const Part& part);
  /// Visits the role of each large input that has changed unheard. False if the graph would read such a change.
  bool are_intact(absl::FunctionRef<void(Role)> on_unheard_write) const;

  /// Whether the tape keeps many bytes alive that eager would have freed, or never had.
  bool hoard_memory() { return unexamined_bytes_ >= kMostHoardedBytes / 2 && count_hoard() >= kMostHoardedBytes; }
  /// For a copy that no allowance limits.
  void add_to_hoard(int64_t bytes) {
    copied_bytes_ += bytes;
    unexamined_bytes_ += bytes;
  }

  /// The weights on borrowed memory whose last owner was the tape. Their deleter is the program's code, which may come
  /// back to the session, so they must be released without the mutex.
  std::vector<c10::Storage> take_orphans() { return std::exchange(orphans_, {}); }

 private:
  struct Sample {
    Part part;
    size_t digest;
    int32_t previous;  // Of the same input.
  };
  static constexpr size_t kMostHoardedBytes = 32 << 20;

  [[nodiscard]] int64_t offset_in_input(const ops::Tensor& view) const;
  [[nodiscard]] Layout slice_of(const Part& part) const;
  /// From the start of the input to one of the slices, in bytes.
  [[nodiscard]] int64_t offset_of_slice(const Part& part, int64_t which) const;
  [[nodiscard]] size_t digest_of(const Part& part) const;
  size_t count_hoard();

  ops::Graph& graph_;
  std::vector<Input> inputs_;
  std::vector<int64_t> serials_;
  absl::flat_hash_map<const c10::StorageImpl*, int32_t> last_on_;
  std::array<int32_t, 61> recent_{};
  MirrorStore mirrors_;
  std::vector<Sample> samples_;
  size_t copied_bytes_ = 0;
  size_t unexamined_bytes_ = 0;  // Since count_hoard() last looked.
  std::vector<c10::Storage> orphans_;
};

}  // namespace wick::detail
