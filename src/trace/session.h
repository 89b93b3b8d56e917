// The tracer. The user's function always runs. While it does, each ATen call is recorded on a tape and returns a
// pending tensor, and the tape is flushed as one graph when host code needs data or the function returns.
//
// Invariants:
//  - Nothing that the program can observe differs from eager. Sizes, strides and versions are right at once, and data
//    is right by the time that a pointer to it exists.
//  - A write is deferred only into storage that the host has no pointer to. Any other is the last node of its graph.
//  - Any thread may flush a tape, under the session's mutex. That mutex is never held while LibTorch runs a declined
//    operator or while another session's is taken.
//  - Sessions are pooled and never destroyed, so a tensor or a barrier can always reach the one that it names.
#pragma once

#include <mutex>
#include <thread>

#include "journal/host.h"
#include "trace/function.h"
#include "trace/tape.h"
#include "trace/trials.h"
#include "watch/barrier.h"

namespace wick::detail {

/// An operator needs data, which a rehearsal does not have.
class NeedsData : public std::exception {
 public:
  /// `reason` is null if it only asks for a value.
  explicit NeedsData(const char* reason) : reason_(reason) {}
  [[nodiscard]] const char* reason() const { return reason_; }

 private:
  const char* reason_;
};

class Session final : public Listener {
 public:
  /// The one that is tracing this thread, if any.
  static Session* current() { return current_; }

  /// Starts tracing this thread.
  static Session* begin(Function& function);
  /// Runs the pending work and stops tracing, even if that work throws.
  void end(bool has_thrown);

  /// Whether this thread is only finding out which graph a model makes. Then nothing runs: no host code is there to
  /// guard against, and whatever would flush the tape throws NeedsData.
  static bool is_rehearsing() { return current_ != nullptr && current_->rehearses; }

  /// Stops and resumes tracing on the session's own thread.
  void suspend();
  void resume();

  /// Gives a pending storage its data, or rethrows the error that it got instead.
  void demand(PendingStorage& storage);
  void before_write(c10::StorageImpl& storage) override;
  void hold_open(const std::shared_ptr<Alarm>& alarm) override;
  void excuse(const std::shared_ptr<Alarm>& alarm, Alarm::Time was_quiet_since, Alarm::Time quiet_since) override;

  // The rest needs the mutex.

  /// Runs the pending work before the function has returned.
  void flush();
  /// Flushes, and reports a graph break if there was work.
  void break_graph(const Cause& cause, bool is_intended = false);
  /// Counts a break or a fallback. Under Options::fullgraph it throws, unless the user asked for it.
  /// Returns the counter of its nanoseconds.
  Counter& report(const Cause& cause, bool is_intended = false);
  [[nodiscard]] Function& function() const { return *function_; }

  YieldingMutex mutex;
  Tape tape;
  Barrier barrier{*this};
  Caution caution;
  Tally tally;
  bool rehearses = false;
  bool has_costly_write = false;  // In a rehearsal: the graph should end, so that no stop has to take that back.

 private:
  /// For work that another thread sets off. That thread may know nothing of this call, so errors wait for its end.
  void break_graph_from_any_thread(const Cause& cause);
  [[nodiscard]] bool is_own_thread() const;

  static inline constinit thread_local Session* current_ = nullptr;

  Function* function_ = nullptr;
  std::thread::id thread_;
  Session* outer_ = nullptr;
  bool was_outer_current_ = false;
  bool was_hook_on_ = false;
  std::exception_ptr deferred_error_;
  Trials trials_;
};

}  // namespace wick::detail
