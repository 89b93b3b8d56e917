#include "trace/caution.h"

#include <algorithm>

namespace wick::detail {
namespace {

// Parameters have been armed for longer, and copying them costs more.
constexpr int kVisitsToTrustParameters = 2;
constexpr int kVisitsToTrust = 4;

constexpr int64_t kBytesForNewPaths = int64_t{4} << 30;

// Beside reading a model's parameters, copying this much less is lost in the noise, so every call does it.
constexpr int64_t kParameterBytesPerCheapByte = 64;

}  // namespace

void History::forget_paths() {
  for (std::atomic<uint8_t>& count : visits_) count.store(0, std::memory_order_relaxed);
  bytes_for_new_paths_ = kBytesForNewPaths;
}

int History::visit(uint64_t path) {
  std::atomic<uint8_t>& first = visits_[(path >> 48) % visits_.size()];
  std::atomic<uint8_t>& second = visits_[(path >> 32) % visits_.size()];
  const uint8_t before = std::min(first.load(std::memory_order_relaxed), second.load(std::memory_order_relaxed));
  if (before >= kVisitsToTrust) return before;
  for (std::atomic<uint8_t>* count : {&first, &second}) {
    if (count->load(std::memory_order_relaxed) == before) count->store(before + 1, std::memory_order_relaxed);
  }
  return before;
}

void Caution::begin(History& history, bool copies_always) {
  *this = {};
  history_ = &history;
  copies_always_ = copies_always;
  path_ = kMixer;
  visits_ = kVisitsToTrust;
  cheap_bytes_ = history.parameter_bytes_.load(std::memory_order_relaxed) / kParameterBytesPerCheapByte;
}

void Caution::end() {
  if (history_->parameter_bytes_.load(std::memory_order_relaxed) != parameter_bytes_)
    history_->parameter_bytes_.store(parameter_bytes_, std::memory_order_relaxed);
}

bool Caution::visit_path() {
  const int visits = history_->visit(path_);
  return visits < std::exchange(visits_, std::min(visits, visits_));
}

bool Caution::can_afford(Role role, int64_t bytes) {
  int64_t& copied = role == Role::Parameter ? copied_parameter_bytes_ : copied_other_bytes_;
  if (bytes > kMostBytesPerCall - copied) return false;
  copied += bytes;
  return true;
}

bool Caution::copies_for_new_path(Role role, int64_t bytes) {
  if (visits_ >= (role == Role::Parameter ? kVisitsToTrustParameters : kVisitsToTrust)) return false;
  if (history_->bytes_for_new_paths_.load(std::memory_order_relaxed) <= 0 || !can_afford(role, bytes)) return false;
  history_->bytes_for_new_paths_.fetch_sub(bytes, std::memory_order_relaxed);
  return true;
}

Protection Caution::choose(const Read& read) {
  if (read.trust >= Trust::Disturbed) {
    // A copy leaves the graph whole, so a passing disturbance causes no compile.
    const bool copies = read.bytes <= kMostCopiedBytes ||
                        (read.trust == Trust::Disturbed && !read.is_sparse && can_afford(read.role, read.bytes));
    return copies ? Protection::Copy : Protection::ReadNow;
  }
  if (!std::exchange(has_large_reads_, true)) visit_path();
  if (copies_for_new_path(read.role, read.bytes)) return Protection::Copy;
  if ((copies_always_ || read.trust == Trust::Doubted) && can_afford(read.role, read.bytes)) return Protection::Copy;
  if (read.role == Role::Parameter || read.bytes > cheap_bytes_) return Protection::Sample;
  cheap_bytes_ -= read.bytes;
  return Protection::Copy;
}

}  // namespace wick::detail
