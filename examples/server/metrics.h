#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "service.h"

namespace server {

/// What /metrics shows. Any thread may use it.
class Metrics {
 public:
  void count_response(int status);
  void count_answer(size_t units, std::chrono::duration<double> time);

  /// In Prometheus's text format.
  [[nodiscard]] std::string text(const Service& service) const;

 private:
  static constexpr std::array kBucketSeconds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0};

  void append_responses(std::string& text) const;
  void append_durations(std::string& text, std::string_view name) const;

  mutable std::mutex mutex_;
  std::map<int, int64_t> responses_;
  std::array<int64_t, kBucketSeconds.size()> at_most_{};
  int64_t answered_ = 0;
  size_t units_ = 0;
  double seconds_ = 0;
};

}  // namespace server
