// What compiling a program costs at 100 steps and at 1,000. See docs/benchmarks.md.
#include <ATen/Parallel.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <c10/core/InferenceMode.h>

#include <ctime>

#include "fuzz/loop.h"
#include "helpers/long_programs.h"
#include "isolation.h"

namespace wick::bench {
namespace {

using Tensors = std::vector<at::Tensor>;

constexpr int64_t kFewSteps = 100;
constexpr int64_t kManySteps = 1000;
constexpr int64_t kSize = 4;
constexpr int kUsualLoops = 100;

constexpr double kMostGrowth = 15;
constexpr double kMostSeconds = 1;
constexpr double kMostBytes = 200e6;

struct Subject {
  std::string name;
  std::function<Tensors(int64_t steps, int64_t size)> arguments;
  std::function<at::Tensor(const Tensors&, int64_t steps)> run;
};

struct Cost {
  double seconds;
  double bytes;  // The rise in the process's peak resident memory.
  double work;
  int64_t operators;
  bool is_compiled;
};

/// Processor time, which other processes disturb less than they do the clock.
double seconds_of(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

Cost compile_once(const Subject& subject, const test::Regime& regime, int64_t steps) {
  const auto fast = compile([&](const Tensors& in) { return subject.run(in, steps); }, {.dynamic = regime.dynamic});
  if (regime.follows_other_size) fast(subject.arguments(steps, kSize + 1));
  const Tensors arguments = subject.arguments(steps, kSize);
  const Stats before = fast.stats();
  forget_peak();
  const double bytes_before = peak_bytes();
  const double seconds = seconds_of([&] { fast(arguments); });
  const Stats after = fast.stats();
  return {.seconds = seconds,
          .bytes = peak_bytes() - bytes_before,
          .work = static_cast<double>(after.compile_work - before.compile_work),
          .operators = after.compiled_ops - before.compiled_ops,
          .is_compiled = after.reference_runs == 0};
}

Cost measure(const Subject& subject, const test::Regime& regime, int64_t steps) {
  return in_child([&] {
    compile_once(subject, regime, 2);  // Pages in the code.
    return compile_once(subject, regime, steps);
  });
}

/// Returns whether the goal is met.
bool report(const Subject& subject, const test::Regime& regime) {
  const Cost few = measure(subject, regime, kFewSteps);
  const Cost many = measure(subject, regime, kManySteps);
  const auto cell = [](double small, double large) {
    return absl::StrFormat("%7.1f %7.1f %5.1fx", small, large, small > 0 ? large / small : 0);
  };
  const bool meets_goal = many.is_compiled && many.seconds <= kMostSeconds && many.bytes <= kMostBytes &&
                          many.seconds <= kMostGrowth * few.seconds && many.work <= kMostGrowth * few.work;
  const char* verdict = many.is_compiled ? "  missed" : "  not compiled";
  absl::PrintF("%-18s %-8s %9d %23s %23s %23s%s\n", subject.name, regime.name, many.operators,
               cell(few.seconds * 1e3, many.seconds * 1e3), cell(few.bytes / 1e6, many.bytes / 1e6),
               cell(few.work / 1e6, many.work / 1e6), meets_goal ? "" : verdict);
  (void)std::fflush(stdout);
  return meets_goal;
}

class Table {
 public:
  Table() {
    absl::PrintF("%-27s %9s %23s %23s %23s\n", "at 100 and 1,000 steps", "operators", "time, ms", "memory, MB",
                 "work, millions");
  }

  void add_program(const test::LongProgram& program) {
    for (const test::Regime& regime : test::kRegimes) add({program.name, program.arguments, program.run}, regime);
  }

  void add_loop(uint64_t seed) {
    const auto loop = fuzz::Loop::of(fuzz::shortened(fuzz::random_program(seed)), kManySteps);
    if (!loop) return;
    const Subject subject{absl::StrFormat("loop %d", seed), [&](int64_t, int64_t) { return loop->arguments(); },
                          [&](const Tensors& arguments, int64_t steps) { return loop->run(arguments, steps); }};
    for (const test::Regime& regime : test::kRegimes) {
      if (!regime.follows_other_size) add(subject, regime);
    }
  }

  void finish() const { absl::PrintF("%d of %d meet the goal.\n", met_, rows_); }

 private:
  void add(const Subject& subject, const test::Regime& regime) {
    met_ += report(subject, regime) ? 1 : 0;
    ++rows_;
  }

  int rows_ = 0;
  int met_ = 0;
};

/// Each word names a program, or is the seed of a loop.
void report_all(std::vector<std::string> words) {
  at::set_num_threads(1);
  const c10::InferenceMode inference;
  if (words.empty()) {
    for (const test::LongProgram& program : test::long_programs::kAll) words.emplace_back(program.name);
    for (int seed = 0; seed < kUsualLoops; ++seed) words.push_back(std::to_string(seed));
  }
  Table table;
  for (const std::string& word : words) {
    const auto* program = std::ranges::find(test::long_programs::kAll, word, &test::LongProgram::name);
    if (uint64_t seed = 0; absl::SimpleAtoi(word, &seed)) {
      table.add_loop(seed);
    } else if (program != test::long_programs::kAll.end()) {
      table.add_program(*program);
    } else {
      throw std::invalid_argument(word + " is neither a program of tests/helpers/long_programs.h nor a seed");
    }
  }
  table.finish();
}

}  // namespace
}  // namespace wick::bench

int main(int argc, char** argv) {
  try {
    wick::bench::report_all({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    absl::FPrintF(stderr, "wick_growth: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
