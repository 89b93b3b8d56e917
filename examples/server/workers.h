#pragma once

#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/thread_pool.h>

#include <algorithm>
#include <future>

#include "arguments.h"

namespace server {

/// The threads that call the model.
class Workers {
 public:
  explicit Workers(const Arguments& args) : pool_(share_cores(args), /*numa_node_id=*/-1, at::init_num_threads) {}

  /// Waits for a free one, and for its result.
  template <class Work>
  auto run(const Work& work) {
    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>([&] {
      const c10::InferenceMode inference;  // It is a property of the thread.
      return work();
    });
    auto result = task->get_future();
    pool_.run([task] { (*task)(); });
    return result.get();
  }

 private:
  /// Sets the threads of one call, and returns how many calls may run at once.
  static int share_cores(const Arguments& args) {
    const int cores = at::get_num_threads();
    at::set_num_threads(args.threads);
    return args.workers > 0 ? args.workers : std::max(1, cores / args.threads);
  }

  c10::ThreadPool pool_;
};

}  // namespace server
