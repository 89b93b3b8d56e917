#include "watch/caution.h"

#include <algorithm>

namespace wick::detail {
namespace {

// Parameters have been armed for longer, and copying them costs more.
constexpr int kVisitsToTrustParameters = 2;
constexpr int kVisitsToTrust = 4;

constexpr int64_t kBytesForNewPaths = int64_t{4} << 30;

// Beside reading a model's parameters, copying this much less is lost in the noise, so every call does it.
constexpr int64_t kParameterBytesPerCheapByte = 256;

}  // namespace

void History::forget_paths() {
  for (std::atomic<uint8_t>& count : visits_) count.store(0, std::memory_order_relaxed);
  bytes_for_new_paths_ = kBytesForNewPaths;
}

// They share a cache line.
std::array<size_t, 2> History::places_of(uint64_t path) {
  const size_t first = (path >> 48) % kCounters;
  return {first, first ^ (1 + (path >> 32) % 63)};
}

int History::visits_to(uint64_t path) const {
  const auto [first, second] = places_of(path);
  return std::min(visits_[first].load(std::memory_order_relaxed), visits_[second].load(std::memory_order_relaxed));
}

void History::add_visit(uint64_t path) {
  const int before = visits_to(path);
  for (const size_t place : places_of(path)) {
    if (visits_[place].load(std::memory_order_relaxed) == before && before < kVisitsToTrust)
      visits_[place].store(before + 1, std::memory_order_relaxed);
  }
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
  for (const uint64_t path : new_steps_) history_->add_visit(path);
  if (new_path_bytes_ > 0) history_->bytes_for_new_paths_.fetch_sub(new_path_bytes_, std::memory_order_relaxed);
  if (history_->parameter_bytes_.load(std::memory_order_relaxed) != parameter_bytes_)
    history_->parameter_bytes_.store(parameter_bytes_, std::memory_order_relaxed);
}

bool Caution::visit_path() {
  const int visits = history_->visits_to(path_);
  if (visits < kVisitsToTrust && new_steps_.size() < History::kCounters) new_steps_.push_back(path_);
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
  new_path_bytes_ += bytes;
  return true;
}

Protection Caution::choose(const Read& read) {
  if (read.trust >= Trust::Disturbed) {
    // A copy leaves the graph whole, so a passing disturbance causes no compile.
    const bool copies = read.bytes <= kMostCopiedBytes ||
                        (read.trust == Trust::Disturbed && !read.is_sparse && can_afford(read.role, read.bytes));
    return copies ? Protection::Copy : Protection::ReadNow;
  }
  if (copies_for_new_path(read.role, read.bytes)) return Protection::Copy;
  if ((copies_always_ || read.trust == Trust::Doubted) && can_afford(read.role, read.bytes)) return Protection::Copy;
  if (read.role == Role::Parameter || read.bytes > cheap_bytes_) return Protection::Sample;
  cheap_bytes_ -= read.bytes;
  return Protection::Copy;
}

}  // namespace wick::detail
