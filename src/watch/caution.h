// What is done to keep an input as it was until the operator that reads it has run.
//
// An alarm hears of new pointers, but not of writes through old ones. A copy is safe from both, and small inputs always
// get one. For a large input that would cost as much as fusion saves. So it is copied while the path that the function
// takes is new, which shows whether the host writes it unheard. Later it is only sampled, unless such a write was seen.
#pragma once

#include <c10/core/StorageImpl.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

namespace wick::detail {

constexpr int64_t kMostSmallBytes = 32 << 10;
/// Up to this size, copying data that may change unheard costs less than cutting the graph to read it at once.
constexpr int64_t kMostCopiedBytes = 1 << 20;
/// Of copies: for parameters, and as much again for the rest.
constexpr int64_t kMostBytesPerCall = 256 << 20;

inline bool is_large(const c10::StorageImpl& storage) {
  return storage.sym_nbytes().maybe_as_int().value_or(0) > kMostSmallBytes;
}

/// What a storage is to the call. One on which the host writes unheard makes all of its kind suspect.
enum class Role : uint8_t { Argument, Parameter, Buffer, Captured, Result };

enum class Trust : uint8_t {
  Watched,    // No pointer to it is known.
  Doubted,    // A pointer was taken shortly before this call.
  Disturbed,  // Someone else may be using a pointer now.
  Exposed,    // The function itself has a pointer.
};

enum class Protection : uint8_t { Copy, Sample, ReadNow };

/// What the calls of one function have shown. Threads may lose each other's counts, which only adds caution.
class History {
 public:
  History() { forget_paths(); }

  void forget_paths();
  /// Returns whether that is news.
  bool suspect(Role role) { return (suspects_.fetch_or(bit_of(role)) & bit_of(role)) == 0; }
  [[nodiscard]] bool suspects(Role role) const {
    return (suspects_.load(std::memory_order_relaxed) & bit_of(role)) != 0;
  }

 private:
  friend class Caution;
  static constexpr size_t kCounters = 1 << 14;

  static unsigned bit_of(Role role) { return 1U << static_cast<unsigned>(role); }
  static std::array<size_t, 2> places_of(uint64_t path);
  /// Up to a limit.
  [[nodiscard]] int visits_to(uint64_t path) const;
  void add_visit(uint64_t path);

  alignas(64) std::array<std::atomic<uint8_t>, kCounters> visits_;  // Each path has two of them.
  std::atomic<unsigned> suspects_ = 0;
  std::atomic<int64_t> bytes_for_new_paths_;
  std::atomic<int64_t> parameter_bytes_ = 0;  // That the last call read.
};

/// The decisions of one call.
class Caution {
 public:
  struct Read {
    Role role;
    Trust trust;
    int64_t bytes;
    bool is_sparse;  // Whether the operator needs few of them.
  };

  void begin(History& history, bool copies_always);
  /// For a call that has run to its end. One that threw may not have come to its writes, so it counts for nothing.
  void end();

  /// Follows the call's path by one operator. Returns true if it has just left the well-known ones.
  bool advance(int32_t op) {
    path_ = (path_ ^ static_cast<uint64_t>(op)) * kMixer;
    return has_large_reads_ && visit_path();
  }
  /// The same for the first read of a large input. While that was small, its writes could not be noticed.
  bool advance(Role role) {
    has_large_reads_ = true;
    return advance(-1 - static_cast<int32_t>(role));
  }
  [[nodiscard]] Trust tempered(Trust trust, Role role) const {
    return history_->suspects(role) ? Trust::Exposed : trust;
  }
  Protection choose(const Read& read);
  /// Whether an input that nothing is known against should be copied, since the path is new.
  bool copies_for_new_path(Role role, int64_t bytes);
  /// Takes the bytes of one copy from what the call may spend, if that is enough.
  bool can_afford(Role role, int64_t bytes);
  void count_parameter(int64_t bytes) { parameter_bytes_ += bytes; }

 private:
  static constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;

  bool visit_path();

  History* history_ = nullptr;
  bool copies_always_ = false;
  bool has_large_reads_ = false;
  uint64_t path_ = 0;
  int visits_ = 0;  // The fewest that any step of this call has had before.
  std::vector<uint64_t> new_steps_;
  int64_t new_path_bytes_ = 0;
  int64_t copied_parameter_bytes_ = 0;
  int64_t copied_other_bytes_ = 0;
  int64_t parameter_bytes_ = 0;
  int64_t cheap_bytes_ = 0;
};

}  // namespace wick::detail
