// Options::background. One thread serves the whole process, and lives only while there is work.
#pragma once

#include <cstddef>
#include <functional>

namespace wick::detail {

/// The jobs of one function. They run in the order that they came.
class Background {
 public:
  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { cancel(); }

  /// False if a job with this key has yet to end, or too many have.
  [[nodiscard]] bool accepts(size_t key) const;
  /// The job must not throw. It is dropped if no thread can be started.
  void add(size_t key, std::function<void()> job) const;
  /// Returns when all have ended.
  void wait() const;
  /// Drops those that have not begun, and waits for the one that has.
  void cancel() const;
};

}  // namespace wick::detail
