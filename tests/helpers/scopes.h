#pragma once

#include <ATen/Parallel.h>
#include <wick/log.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

namespace wick::test {

/// Sets an environment variable for its lifetime.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value, 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// Sets the number of LibTorch's threads for its lifetime.
class ScopedThreads {
 public:
  explicit ScopedThreads(int count) { at::set_num_threads(count); }
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads() { at::set_num_threads(before_); }

 private:
  int before_ = at::get_num_threads();
};

/// Collects wick's messages for its lifetime.
class CapturedLog {
 public:
  CapturedLog() {
    set_log_handler([this](LogLevel, std::string_view message) { lines_.emplace_back(message); });
  }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog() { set_log_handler({}); }

  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  mutable std::vector<std::string> lines_;
};

}  // namespace wick::test
