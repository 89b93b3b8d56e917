#pragma once

#include <wick/detail/call.h>

#include "cache/executor.h"
#include "reference/unpacked_linear.h"
#include "trace/throttle.h"
#include "watch/caution.h"
#include "watch/weight_set.h"

namespace wick::detail {

/// A model that a function runs without tracing it.
class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;

  /// Forgets what it has learnt of its calls.
  virtual void reset() = 0;
};

/// What the copies of one Compiled share.
class Function {
 public:
  Function(Options options, const Environment& environment, bool can_trace, std::function<Weights()> find_weights);

  [[nodiscard]] const Options& options() const { return options_; }
  Journal& journal() { return journal_; }
  Executor& executor() { return executor_; }
  [[nodiscard]] std::shared_ptr<const WeightSet> weights() const {
    const absl::ReaderMutexLock lock(&weights_mutex_);
    return weights_;
  }

  [[nodiscard]] bool can_trace() const { return can_trace_; }
  /// Before the first call.
  void attach(std::unique_ptr<Attachment> attachment) { attachment_ = std::move(attachment); }
  [[nodiscard]] Attachment* attachment() const { return attachment_.get(); }

  UnpackedLinears& unpacked_linears() { return unpacked_linears_; }
  History& history() { return history_; }
  /// Host code has written a large tensor in this role, and no alarm went off.
  void suspect(Role role);

  /// Counts a call, and says whether to trace it.
  bool begin_call();
  void end_call(const Tally& tally);

  [[nodiscard]] Stats stats() const;
  [[nodiscard]] Report explain() const { return executor_.explain(); }
  void reset();

 private:
  void find_weights();

  Options options_;
  std::function<Weights()> find_weights_;

  Journal journal_;
  std::unique_ptr<Attachment> attachment_;  // Compiled code may refer to it.
  Executor executor_{options_, journal_};
  Throttle throttle_;
  History history_;
  UnpackedLinears unpacked_linears_;
  mutable absl::Mutex weights_mutex_;  // GCC 12's atomic shared_ptr has a race.
  std::shared_ptr<const WeightSet> weights_;
  bool can_trace_;
};

}  // namespace wick::detail
