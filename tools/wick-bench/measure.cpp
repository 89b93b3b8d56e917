#include "measure.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <absl/strings/str_cat.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "contender.h"
#include "progress.h"
#include "quantisation.h"

namespace wick_bench {
namespace {

using absl::StrCat;
using Seconds = std::vector<double>;

constexpr int kWarmUpRounds = 3;  // TorchScript profiles its first call, and optimises in its second.
constexpr int kProfiledRounds = 5;

Latency latency_of(Seconds times) {
  std::ranges::sort(times);
  const auto at = [&](size_t percent) { return times[(times.size() * percent + 99) / 100 - 1]; };
  return {.p50 = at(50), .p99 = at(99)};
}

/// The call sites would all be wick-bench's own.
wick::Report without_call_sites(wick::Report report) {
  for (std::vector<wick::Event>* events : {&report.breaks, &report.fallbacks, &report.recompiles, &report.notes}) {
    std::vector<wick::Event> merged;
    for (const wick::Event& event : *events) {
      auto twin = std::ranges::find(merged, event.what, &wick::Event::what);
      if (twin == merged.end()) twin = merged.insert(twin, {event.what, "", event.hint, 0});
      twin->count += event.count;
      twin->time += event.time;
    }
    *events = std::move(merged);
  }
  return report;
}

class Bench {
 public:
  Bench(const Arguments& args, const Inputs& inputs, Progress& progress)
      : args_(args),
        progress_(progress),
        eager_(Contender::make(args, std::nullopt)),
        samples_(draw_samples(eager_->inputs_from(inputs), args.samples, args.seed)) {
    eager_->check_fit(samples_.front());
  }

  Measurement run() {
    const c10::InferenceMode inference;
    Measurement result;
    result.threads = at::get_num_threads();
    result.runs = std::max<int>(args_.runs, std::ssize(samples_));
    {
      const std::unique_ptr<Contender> wick = compile(/*profile=*/false);
      repeat("warming up", kWarmUpRounds * samples_.size(), [&](size_t i) { check(*wick, samples_[i], result); });
      time(*wick, result);
      result.stats = wick->controls().stats();
      result.report = without_call_sites(wick->controls().explain());
    }
    if (!args_.html.empty()) result.profile = profile();
    return result;
  }

 private:
  [[nodiscard]] std::unique_ptr<Contender> compile(bool profile) const {
    const c10::InferenceMode loading(false);  // As a server would, and as the eager copy was.
    return Contender::make(args_, wick::Options{.name = args_.model.filename(),
                                                .freeze_weights = args_.freeze,
                                                .profile = profile,
                                                .precision = precision_of(args_)});
  }

  /// Calls `step` with the number of each sample in turn.
  void repeat(std::string_view stage, size_t count, const std::function<void(size_t)>& step) {
    for (size_t done = 0; done < count; ++done) {
      progress_.show(stage, done, count);
      step(done % samples_.size());
    }
  }

  void check(const Contender& wick, const Sample& sample, Measurement& result) const {
    const auto outcome = [&](const Contender& contender) {
      at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(args_.seed);
      const Sample arguments = copy_of(sample);
      return std::pair(contender.call(arguments), c10::IValue(c10::ivalue::Tuple::create(arguments)));
    };
    c10::IValue expected;
    c10::IValue expected_arguments;
    result.is_quantised |= quantises_activations([&] { std::tie(expected, expected_arguments) = outcome(*eager_); });
    const auto [actual, actual_arguments] = outcome(wick);
    const bool is_rounded = precision_of(args_) != wick::Precision::Exact;
    std::optional<double> tolerance = args_.tolerance;
    if (!tolerance && (is_rounded || result.is_quantised)) tolerance = is_rounded ? kAnyNumber : kQuantisationNoise;
    const std::string prefix = StrCat("On ", describe(sample), ", ");
    compare(expected, actual, prefix + "result", tolerance, result.difference);
    compare(expected_arguments, actual_arguments, prefix + "after the call, input", tolerance, result.difference);
  }

  /// The calls alternate, so that a change in the machine's load or clock affects both alike.
  void time(const Contender& wick, Measurement& result) {
    std::vector<Seconds> eager_times(samples_.size());
    std::vector<Seconds> wick_times(samples_.size());
    Seconds all_eager;
    Seconds all_wick;
    repeat("timing", result.runs, [&](size_t i) {
      eager_times[i].push_back(all_eager.emplace_back(eager_->time(samples_[i])));
      wick_times[i].push_back(all_wick.emplace_back(wick.time(samples_[i])));
    });
    result.eager = latency_of(all_eager);
    result.wick = latency_of(all_wick);
    double eager_sum = 0;
    double wick_sum = 0;
    for (size_t i = 0; i < samples_.size(); ++i) {
      result.samples.push_back({describe(samples_[i]), latency_of(eager_times[i]), latency_of(wick_times[i])});
      eager_sum += result.samples.back().eager.p50;
      wick_sum += result.samples.back().wick.p50;
    }
    result.speedup = eager_sum / wick_sum;
  }

  /// A run of its own, so that the clocks around each kernel are no part of the times above.
  wick::Report profile() {
    const std::unique_ptr<Contender> wick = compile(/*profile=*/true);
    repeat("profiling", kProfiledRounds * samples_.size(), [&](size_t i) { wick->call(copy_of(samples_[i])); });
    return without_call_sites(wick->controls().explain());
  }

  const Arguments& args_;
  Progress& progress_;
  std::unique_ptr<Contender> eager_;
  std::vector<Sample> samples_;
};

}  // namespace

Measurement measure(const Arguments& args, std::ostream* terminal) {
  const Inputs inputs = parse_inputs(args.inputs);
  if (args.threads > 0) at::set_num_threads(args.threads);
  Progress progress(terminal);
  progress.show("loading", 0, 1);
  return Bench(args, inputs, progress).run();
}

}  // namespace wick_bench
