// The contenders that run in this process.
#include <c10/core/Allocator.h>
#include <c10/util/ThreadLocalDebugInfo.h>
#include <wick/wick.h>

#include <stdexcept>
#include <utility>

#include "check.h"
#include "contender.h"
#include "timing.h"
#include "workload.h"

namespace wick::bench {
namespace {

/// Hears of this thread's tensor allocations, as LibTorch's profiler does.
class PeakMeter final : public c10::MemoryReportingInfoBase {
 public:
  void reportMemoryUsage(void* /*pointer*/, int64_t change, size_t /*allocated*/, size_t /*reserved*/,
                         c10::Device /*device*/) override {
    held_ += change;
    peak_ = std::max(peak_, held_);
  }
  [[nodiscard]] bool memoryProfilingEnabled() const override { return true; }
  [[nodiscard]] int64_t peak() const { return peak_; }

 private:
  int64_t held_ = 0;
  int64_t peak_ = 0;
};

template <class F>
int64_t peak_bytes(const F& call) {
  const auto meter = std::make_shared<PeakMeter>();
  const c10::DebugInfoGuard guard(c10::DebugInfoKind::PROFILER_STATE, meter);
  call();
  return meter->peak();
}

/// How many more seconds `call` takes the first time than afterwards.
template <class F>
double first_time_extra(const F& call) {
  const double first = time_calls(call);
  return std::max(0.0, first - std::min(time_calls(call), time_calls(call)));
}

/// Eager, or TorchScript.
class LibTorchContender final : public Contender {
 public:
  LibTorchContender(std::shared_ptr<const Workload> workload, bool scripted)
      : workload_(std::move(workload)), function_(workload_->function) {
    const auto call = [this] { return function_(workload_->inputs); };
    if (scripted) {
      const auto two_calls = [&] { time_calls(call, 2); };
      profile_.compile_seconds = time_calls([this] { function_ = torchscript_function(*workload_); });
      profile_.compile_seconds += first_time_extra(two_calls);
    }
    time_calls(call, workload_->warm_up_calls);
    profile_.error = check_values(call(), workload_->expected);
    profile_.peak_bytes = peak_bytes(call);
  }

  double round(double seconds) override {
    return time_round([this] { return function_(workload_->inputs); }, seconds);
  }

  [[nodiscard]] Profile profile() const override { return profile_; }

 private:
  std::shared_ptr<const Workload> workload_;
  Function function_;
  Profile profile_;
};

Options options_for(std::string_view contender, const Workload& workload) {
  return {.name = std::string(contender),
          .dynamic = contender == kWickSymbolic ? Dynamic::Auto : Dynamic::Never,
          .freeze_weights = contender != kWickUnfrozen,
          .weights = workload.weights};
}

class WickContender final : public Contender {
 public:
  WickContender(std::shared_ptr<const Workload> workload, std::string_view name)
      : workload_(std::move(workload)), fast_(workload_->function, options_for(name, *workload_)) {
    if (name == kWickSymbolic) {
      compile_symbolic();
    } else {
      compile_for(workload_->inputs);
    }
    const auto call = [this] { return fast_(workload_->inputs); };
    check_result(call(), workload_->expected);  // Now too, since wick may stop tracing during the warm-up.
    time_calls(call, workload_->warm_up_calls);
    const Stats before = fast_.stats();
    profile_.error = check_result(call(), workload_->expected);
    warm_ = fast_.stats();
    profile_.wick = {.kernels = warm_.kernel_launches - before.kernel_launches,
                     .breaks = warm_.graph_breaks - before.graph_breaks,
                     .fallbacks = warm_.fallback_ops - before.fallback_ops,
                     .graph_runs = warm_.graph_runs - before.graph_runs,
                     .reference_runs = warm_.reference_runs - before.reference_runs};
    profile_.peak_bytes = peak_bytes(call);
    profile_.kept_bytes = warm_.memory_bytes;
  }

  double round(double seconds) override {
    return time_round([this] { return fast_(workload_->inputs); }, seconds);
  }

  [[nodiscard]] Profile profile() const override {
    Profile profile = profile_;
    if (fast_.stats().compiles != warm_.compiles) profile.note = "compiled during the timed rounds";
    return profile;
  }

 private:
  void compile_for(const Inputs& inputs) {
    profile_.compile_seconds += first_time_extra([&] { return fast_(inputs); });
  }

  void compile_symbolic() {
    for (const Inputs& inputs : workload_->other_inputs) compile_for(inputs);
    const int64_t compiles = fast_.stats().compiles;
    const double seconds = profile_.compile_seconds;
    compile_for(workload_->inputs);
    if (fast_.stats().compiles == compiles) {
      profile_.compile_seconds = seconds;
    } else if (workload_->measured_at_one) {
      profile_.note = "compiled again for a batch of 1";
    } else {
      throw std::runtime_error("the third size compiled again, so the code is not symbolic");
    }
  }

  std::shared_ptr<const Workload> workload_;
  Compiled<Function> fast_;
  Stats warm_;
  Profile profile_;
};

}  // namespace

std::unique_ptr<Contender> make_local_contender(std::string_view name, std::shared_ptr<const Workload> workload) {
  if (is_wick(name)) return std::make_unique<WickContender>(std::move(workload), name);
  return std::make_unique<LibTorchContender>(std::move(workload), name == kTorchScript);
}

}  // namespace wick::bench
