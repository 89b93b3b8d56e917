#include "cache/background.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "runtime/threads.h"

namespace wick::detail {
namespace {

constexpr int kMostJobsOfFunction = 64;  // Each holds a copy of its graph.
// Where it has to share a core with a request, the request then keeps nine tenths.
constexpr int kNiceness = 10;

struct Job {
  const Background* owner;
  size_t key;
  std::function<void()> run;
};

constinit thread_local bool is_worker = false;

struct Worker {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<Job> jobs;  // While is_busy, the first is running.
  bool is_busy = false;
  bool has_thread = false;
  bool is_forking = false;
  bool is_exiting = false;

  void work() {
    is_worker = true;
    renounce_threads();
    pthread_setname_np(pthread_self(), "wick-compile");
    const auto thread = static_cast<id_t>(gettid());
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNiceness);
    std::unique_lock lock(mutex);
    for (; !jobs.empty() && !is_forking && !is_exiting; changed.notify_all()) {
      is_busy = true;
      std::function<void()> job = std::move(jobs.front().run);
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      jobs.pop_front();
      is_busy = false;
    }
    has_thread = false;
  }

  // These need the mutex.

  /// Returns false if the system has no thread to give.
  bool start() {
    if (has_thread || jobs.empty() || is_forking || is_exiting) return true;
    try {
      std::thread([this] { work(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    return has_thread = true;
  }

  /// The caller destroys them once it has released the mutex, since they may be the last owners of weights.
  std::list<Job> take_waiting(const Background* owner) {
    std::list<Job> taken;
    for (auto job = std::next(jobs.begin(), is_busy ? 1 : 0); job != jobs.end();) {
      const auto current = job++;
      if (current->owner == owner) taken.splice(taken.end(), jobs, current);
    }
    return taken;
  }

  void finish_job(std::unique_lock<std::mutex>& lock) {
    changed.wait(lock, [&] { return !is_busy || is_worker; });
  }
};

constinit std::atomic<Worker*> the_worker = nullptr;

// A compile holds locks, which a child would inherit with no thread to release them. So a fork waits for its end.
void before_fork() {
  Worker& worker = *the_worker;
  std::unique_lock lock(worker.mutex);
  worker.is_forking = true;
  worker.finish_job(lock);
  lock.release();
}

void after_fork_in_parent() {
  Worker& worker = *the_worker;
  const std::scoped_lock lock(std::adopt_lock, worker.mutex);
  worker.is_forking = false;
  worker.start();
  worker.changed.notify_all();
}

// The old condition variable may count waiters that the child does not have. Its thread starts when it is next needed.
void after_fork_in_child() {
  auto* fresh = new Worker;
  fresh->jobs.swap(the_worker.load()->jobs);
  the_worker = fresh;
}

// LibTorch's static objects are destroyed after this.
void before_exit() {
  Worker& worker = *the_worker;
  std::unique_lock lock(worker.mutex);
  worker.is_exiting = true;
  worker.finish_job(lock);
  worker.changed.notify_all();
}

Worker& worker_of_process() {
  static std::once_flag once;
  std::call_once(once, [] {
    the_worker = new Worker;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    static_cast<void>(std::atexit(before_exit));
  });
  return *the_worker;
}

}  // namespace

bool Background::accepts(size_t key) const {
  Worker& worker = worker_of_process();
  const std::scoped_lock lock(worker.mutex);
  worker.start();
  const auto is_same = [&](const Job& job) { return job.owner == this && job.key == key; };
  return std::ranges::count(worker.jobs, this, &Job::owner) < kMostJobsOfFunction &&
         std::ranges::none_of(worker.jobs, is_same);
}

void Background::add(size_t key, std::function<void()> job) const {
  Worker& worker = worker_of_process();
  std::list<Job> dropped;
  const std::scoped_lock lock(worker.mutex);
  worker.jobs.push_back({this, key, std::move(job)});
  if (!worker.start()) dropped = worker.take_waiting(this);
}

void Background::wait() const {
  Worker* worker = the_worker;
  if (worker == nullptr || is_worker) return;
  std::unique_lock lock(worker->mutex);
  worker->changed.wait(lock, [&] {
    return worker->is_exiting || !worker->start() || std::ranges::count(worker->jobs, this, &Job::owner) == 0;
  });
}

void Background::cancel() const {
  Worker* worker = the_worker;
  if (worker == nullptr) return;
  std::list<Job> dropped;
  std::unique_lock lock(worker->mutex);
  dropped = worker->take_waiting(this);
  worker->changed.notify_all();
  worker->changed.wait(lock, [&] { return is_worker || !worker->is_busy || worker->jobs.front().owner != this; });
}

}  // namespace wick::detail
