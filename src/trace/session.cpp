#include "trace/session.h"

#include <absl/base/no_destructor.h>
#include <absl/cleanup/cleanup.h>
#include <wick/error.h>

#include "trace/hook_key.h"
#include "trace/reads.h"

namespace wick::detail {
namespace {

constexpr std::string_view kSeparately =
    "Work before and after is compiled separately. If that is intended, wrap the call in wick::eager.";
constexpr Cause kDataRead{EventKind::Break, "host code read a tensor's data", kSeparately};
constexpr Cause kPointerTaken{
    EventKind::Break, "host code took a mutable pointer to a tensor that pending work reads",
    "If it only reads, use const_data_ptr. Otherwise, if that is intended, wrap it in wick::eager."};

/// Idle sessions. Each thread keeps one at hand, and gives it up when it ends.
class SessionPool {
 public:
  static Session* take() {
    if (at_hand_ != nullptr) return std::exchange(at_hand_, nullptr);
    thread_local const Farewell farewell;
    Shared& all = shared();
    const absl::MutexLock lock(&all.mutex);
    if (all.idle.empty()) return new Session;
    Session* session = all.idle.back();
    all.idle.pop_back();
    return session;
  }

  static void give_back(Session* session) {
    if (at_hand_ == nullptr && !has_ended_) {
      at_hand_ = session;
      return;
    }
    const absl::MutexLock lock(&shared().mutex);
    shared().idle.push_back(session);
  }

 private:
  struct Shared {
    absl::Mutex mutex;
    std::vector<Session*> idle;
  };
  struct Farewell {  // NOLINT(*-special-member-functions)
    ~Farewell() {
      has_ended_ = true;
      if (at_hand_ != nullptr) give_back(std::exchange(at_hand_, nullptr));
    }
  };

  static Shared& shared() {
    static absl::NoDestructor<Shared> all;
    return *all;
  }

  static inline constinit thread_local Session* at_hand_ = nullptr;
  static inline constinit thread_local bool has_ended_ = false;
};

}  // namespace

Session* Session::begin(Function& function) {
  Session* session = SessionPool::take();
  const std::scoped_lock lock(session->mutex);
  session->function_ = &function;
  session->thread_ = std::this_thread::get_id();
  session->outer_ = static_cast<Session*>(std::exchange(innermost, session));
  session->was_outer_current_ = current_ != nullptr;
  session->was_hook_on_ = is_hook_on();
  session->tally = {};
  session->tape.begin_call(function.journal().counters.calls.total());
  session->barrier.begin(function.weights());
  session->caution.begin(function.history(), function.options().verify);
  session->resume();
  return session;
}

void Session::end(bool has_thrown) {
  std::vector<c10::Storage> orphans;  // Released last.
  const absl::Cleanup recycle = [&] { SessionPool::give_back(this); };
  const std::scoped_lock lock(mutex);
  const std::exception_ptr deferred = std::exchange(deferred_error_, nullptr);
  const absl::Cleanup stop = [&] {
    trials_.conclude(barrier, [&](Role role) { function_->suspect(role); });
    orphans = tape.inputs.take_orphans();
    barrier.end();
    innermost = outer_;
    current_ = was_outer_current_ ? outer_ : nullptr;
    set_hook_on(was_hook_on_);
  };
  tally.graph_runs += tape.has_work() ? 1 : 0;
  tape.flush(*function_, [](const c10::Storage&) {});
  tally.has_thrown |= has_thrown;
  if (!tally.has_thrown) caution.end();
  function_->end_call(tally);
  if (deferred) std::rethrow_exception(deferred);
}

void Session::suspend() {  // NOLINT(readability-convert-member-functions-to-static): it mirrors resume()
  current_ = nullptr;
  set_hook_on(false);
}

void Session::resume() {
  current_ = this;
  set_hook_on(true);
}

bool Session::is_own_thread() const { return thread_ == std::this_thread::get_id(); }

void Session::flush() {
  if (rehearses) throw NeedsData(nullptr);
  tally.graph_runs += tape.has_work() ? 1 : 0;
  tape.flush(*function_, [&](const c10::Storage& result) { barrier.add_result(result); });
}

Counter& Session::report(const Cause& cause, bool is_intended) {
  Journal& journal = function_->journal();
  (cause.kind == EventKind::Break ? journal.counters.graph_breaks : journal.counters.fallback_ops).add();
  ++tally.interruptions;
  const CallSite* site = find_call_site();
  Counter& nanoseconds = journal.record(cause, site);
  if (function_->options().fullgraph && !is_intended)
    throw GraphBreakError("under fullgraph, " + journal.message(cause, site));
  return nanoseconds;
}

void Session::break_graph(const Cause& cause, bool is_intended) {
  const bool had_work = tape.has_work();
  if (!is_intended) trials_.prolong(tape.inputs, barrier);
  flush();
  if (had_work) report(cause, is_intended);
}

void Session::break_graph_from_any_thread(const Cause& cause) {
  try {
    break_graph(cause);
  } catch (...) {
    if (is_own_thread()) throw;
    if (!deferred_error_) deferred_error_ = std::current_exception();
  }
}

void Session::demand(PendingStorage& storage) {
  const std::scoped_lock lock(mutex);
  if (storage.owner() != this) return;
  if (!storage.error) {
    if (storage.is_used) {
      break_graph_from_any_thread(kDataRead);
    } else {
      storage.allocate();
      barrier.add_result(c10::Storage(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(&storage)));
      storage.set_ready();
    }
  }
  if (storage.error) std::rethrow_exception(storage.error);
}

void Session::before_write(c10::StorageImpl& storage) {
  const std::scoped_lock lock(mutex);
  if (!tape.inputs.has_pending_reads(storage)) return;
  // Another thread comes at any moment, and a graph that is cut there would have to be compiled.
  if (is_own_thread() || !copy_pending_reads(*this, storage)) break_graph_from_any_thread(kPointerTaken);
}

void Session::hold_open(const std::shared_ptr<Alarm>& alarm) {
  const std::scoped_lock lock(mutex);
  barrier.hold_open(alarm);
}

void Session::excuse(const std::shared_ptr<Alarm>& alarm, Alarm::Time was_quiet_since, Alarm::Time quiet_since) {
  const std::scoped_lock lock(mutex);
  barrier.excuse(alarm, was_quiet_since, quiet_since);
}

}  // namespace wick::detail
