// Runs a few of the benchmark's models in eager LibTorch and through wick, and prints both times.
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "check.h"
#include "machine.h"
#include "timing.h"
#include "workload.h"

namespace {

namespace bench = wick::bench;

void compare(const char* name) {
  const auto model = bench::instantiate(bench::find_workload(name));

  // The one line that a program adds. These models are lambdas, so wick is told which tensors are their weights.
  const auto fast = wick::compile(model->function, {.freeze_weights = true, .weights = model->weights});

  const auto run_eager = [&] { return model->function(model->inputs); };
  const auto run_wick = [&] { return fast(model->inputs); };
  const double error = bench::check_result(run_wick(), run_eager());  // Throws if they differ.

  const auto times = bench::interleave({[&](double seconds) { return bench::time_round(run_eager, seconds); },
                                        [&](double seconds) { return bench::time_round(run_wick, seconds); }},
                                       {.rounds = 11});
  const double eager = times[0].median;
  const double compiled = times[1].median;
  const double compile_ms = std::chrono::duration<double, std::milli>(fast.stats().compile_time).count();
  std::printf("%-16s %10.1f %10.1f %8.2fx %11.1f %11.0e\n", name, eager * 1e6, compiled * 1e6, eager / compiled,
              compile_ms, error);
  std::fflush(stdout);
}

}  // namespace

int main() {
  const c10::InferenceMode inference;
  std::printf("%s, one thread\n\n", bench::prepare_machine(/*threads=*/1).cpu.c_str());
  std::printf("%-16s %10s %10s %9s %11s %11s\n", "", "eager us", "wick us", "speed-up", "compile ms", "difference");
  try {
    for (const char* name : {"bias_gelu", "rmsnorm", "softmax", "preprocess", "mlp", "lstm", "bert16", "bert128"}) {
      compare(name);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "wick_demo: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
