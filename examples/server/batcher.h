// Joins calls that arrive together along their first dimension. The first to come leads: it waits for company, makes
// the one call, and hands each of the others its rows.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>

#include "saved_model.h"
#include "workers.h"

namespace server {

/// The first dimension of all its tensors, or 0 if they have none in common.
int64_t rows_of(const Call& call);

/// Any thread may use it.
class Batcher {
 public:
  Batcher(const Arguments& args, const SavedModel& model);

  /// Throws what the model throws for this call alone.
  Outputs run(const Call& call);

 private:
  struct Batch;

  Outputs run_alone(const Call& call) const { return flatten_outputs(model_.run(call)); }
  void lead(const std::string& kind, const std::shared_ptr<Batch>& batch, std::unique_lock<std::mutex>& lock);
  /// Empty if the calls must run one by one.
  std::vector<Outputs> run_together(std::span<const Call* const> calls);
  void give_up(std::string_view cause);

  const SavedModel& model_;
  Workers workers_;
  std::chrono::duration<double, std::milli> wait_;
  int64_t most_rows_;
  std::atomic<bool> is_on_;
  std::atomic<bool> has_been_checked_ = false;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Batch>> open_;  // By what their calls have in common.
};

}  // namespace server
