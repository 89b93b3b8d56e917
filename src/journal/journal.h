// What one compiled function has done: its counters, and a row for each cause and call site of an event.
#pragma once

#include <absl/synchronization/mutex.h>
#include <wick/log.h>
#include <wick/report.h>

#include <atomic>
#include <deque>

#include "journal/call_site.h"
#include "journal/environment.h"
#include "support/hash_table.h"

namespace wick::detail {

class Counter {
 public:
  /// Returns the total before.
  int64_t add(int64_t amount = 1) { return total_.fetch_add(amount, std::memory_order_relaxed); }
  [[nodiscard]] int64_t total() const { return total_.load(std::memory_order_relaxed); }
  int64_t take() { return total_.exchange(0, std::memory_order_relaxed); }

 private:
  std::atomic<int64_t> total_ = 0;
};

/// An amount that is part of a Counter's total for as long as this lives.
class Share {
 public:
  Share(Counter& counter, int64_t amount) : counter_(counter), amount_(amount) { counter.add(amount); }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { counter_.add(-amount_); }

 private:
  Counter& counter_;
  int64_t amount_;
};

/// Adds its own lifetime to a counter of nanoseconds, if there is one.
class Stopwatch {
 public:
  explicit Stopwatch(Counter* nanoseconds) : nanoseconds_(nanoseconds) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (nanoseconds_ != nullptr) nanoseconds_->add(std::chrono::nanoseconds(now() - start_).count());
  }

 private:
  [[nodiscard]] std::chrono::steady_clock::time_point now() const {
    return nanoseconds_ != nullptr ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  }

  Counter* nanoseconds_;
  std::chrono::steady_clock::time_point start_ = now();
};

struct Counters {
  Counter calls, graph_runs, reference_runs, compiles, recompiles, graph_breaks, compiled_ops, fallback_ops;
  Counter kernel_launches, memory_bytes, compile_nanoseconds, compile_work, failed_compiles;

  [[nodiscard]] Stats snapshot() const;
};

enum class EventKind : uint8_t { Break, Fallback, Recompile, Note };

constexpr std::string_view kHintOfStep = "LibTorch ran it, as a step of its graph.";

struct Cause {
  EventKind kind;
  std::string_view reason;
  std::string_view hint;
  std::string_view subject{};  // What the reason is about, such as an operator.
};

std::string_view name_of(EventKind kind);
/// "graph break x20 at sampler.cpp:41 (correlation_forward): host code read a tensor's data.", and the hint below.
std::string to_string(EventKind kind, const Event& event);

class Journal {
 public:
  Journal(std::string name, const Environment& environment) : name_(std::move(name)), environment_(environment) {}

  /// Counts an event, and logs the first at each site.
  /// Returns the counter of the nanoseconds that such events take.
  Counter& record(const Cause& cause, const CallSite* site);
  /// Counts an event that has no site, and logs the first as a warning.
  void warn_of(const Cause& cause);
  /// The message for one such event.
  [[nodiscard]] std::string message(const Cause& cause, const CallSite* site) const;
  void fill(Report& report) const;

  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] bool logs(Topic topic) const { return environment_.logs(topic); }
  void log(std::string_view message, LogLevel level = LogLevel::Info) const;
  /// Logs a warning unless the same one came before.
  void warn_once(std::string_view message);

  Counters counters;

 private:
  struct Row {
    EventKind kind;
    const CallSite* site;
    std::string reason, hint, subject;
    int64_t count = 0;
    std::shared_ptr<Counter> nanoseconds = std::make_shared<Counter>();
  };
  using Key = std::tuple<const CallSite*, std::string_view, std::string_view>;

  /// Gives the row's counter of time, and whether the row is new.
  std::pair<Counter*, bool> count(const Cause& cause, const CallSite* site);
  void log_once(const std::string& message, LogLevel level);

  std::string name_;
  Environment environment_;
  mutable absl::Mutex mutex_;
  std::deque<Row> rows_;  // The keys point into them.
  HashMap<Key, Row*> index_;
  HashSet<std::string> logged_;
};

}  // namespace wick::detail
