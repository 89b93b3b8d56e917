// What ten times the tape length, the shapes and the threads cost in time and memory.
#include <ATen/Parallel.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/rand.h>
#include <absl/strings/str_format.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "isolation.h"

namespace wick::bench {
namespace {

using at::Tensor;
using Tensors = std::vector<Tensor>;

constexpr int kRounds = 5;
constexpr int kCallsOfATape = 20;
constexpr int kCallsOfAThread = 300;

struct Cost {
  double first_seconds;  // Of a tape's first call, which compiles. Zero otherwise.
  double seconds;
  double bytes;  // The rise in the process's peak resident memory.
};

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Tensor layer(const Tensor& x, const Tensor& weight) { return at::linear(x, weight).softmax(-1).add(x); }

/// `step` takes three operators, and gets a weight of its own each time. It may keep tensors as further results.
auto tape_of(Tensor (*step)(const Tensor& x, const Tensor& weight, Tensors& kept)) {
  return [step](int operators) {
    Tensors weights(std::max(operators / 3, 1));
    for (Tensor& weight : weights) weight = at::rand({8, 8});  // So small that wick's own costs dominate.
    const auto fast = compile(
        [&](Tensor x) {
          Tensors kept;
          for (const Tensor& weight : weights) x = step(x, weight, kept);
          kept.push_back(x);
          return kept;
        },
        {.freeze_weights = true, .weights = weights});
    const Tensor x = at::rand({8, 8});
    const double first = seconds_of([&] { fast(x); });
    const double later = seconds_of([&] {
      for (int call = 0; call < kCallsOfATape; ++call) fast(x);
    });
    return Cost{first, later / kCallsOfATape, 0};
  };
}

auto shapes_under(Dynamic dynamic) {
  return [dynamic](int shapes) {
    const Tensor weight = at::rand({32, 32});
    const auto fast = compile([&](const Tensor& x) { return layer(x, weight); }, {.dynamic = dynamic});
    const Tensor all = at::rand({64, 64, 32});
    const double seconds = seconds_of([&] {
      for (int call = 0; call < std::max(shapes, 2); ++call) {
        const int shape = call * 1237 % (64 * 64);  // Each once, and large ones from the start.
        fast(all.narrow(0, 0, 1 + shape / 64).narrow(1, 0, 1 + shape % 64).contiguous());
      }
    });
    return Cost{0, seconds, 0};
  };
}

Cost threads_of_one_function(int count) {
  const Tensor weight = at::rand({128, 128});
  const auto fast = compile([&](const Tensor& x) { return layer(layer(x, weight), weight); }, {.weights = {weight}});
  const auto serve = [&] {
    const c10::InferenceMode inference;
    const Tensor x = at::rand({64, 128});
    for (int call = 0; call < kCallsOfAThread; ++call) fast(x);
  };
  serve();
  const double seconds = seconds_of([&] {
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) thread = std::jthread(serve);
  });
  return {0, seconds, 0};
}

/// The least of each cost counts.
Cost measure(const std::function<Cost(int)>& work, int amount) {
  Cost least{1e30, 1e30, 1e30};
  for (int round = 0; round < kRounds; ++round) {
    const Cost cost = in_child([&] {
      work(0);  // Pages in the code.
      forget_peak();
      const double before = peak_bytes();
      Cost result = work(amount);
      result.bytes = peak_bytes() - before;
      return result;
    });
    least = {std::min(least.first_seconds, cost.first_seconds), std::min(least.seconds, cost.seconds),
             std::min(least.bytes, cost.bytes)};
  }
  return least;
}

void report(const char* name, int amount, const std::function<Cost(int)>& work) {
  const auto cell = [](double small, double large) {
    return small > 0 ? absl::StrFormat("%9.2f %9.2f %5.1fx", small, large, large / small) : std::string();
  };
  const Cost small = measure(work, amount);
  const Cost large = measure(work, 10 * amount);
  absl::PrintF("%-26s %4d %26s %26s %26s\n", name, amount, cell(small.first_seconds * 1e3, large.first_seconds * 1e3),
               cell(small.seconds * 1e3, large.seconds * 1e3), cell(small.bytes / (1 << 20), large.bytes / (1 << 20)));
  (void)std::fflush(stdout);
}

void report_all() {
  at::set_num_threads(1);
  const c10::InferenceMode inference;
  absl::PrintF("%-26s %4s %26s %26s %26s\n", "at N and 10 N", "N", "first call, ms", "time, ms", "memory, MiB");
  for (const int operators : {39, 390}) {
    report("operators: pointwise", operators,
           tape_of([](const Tensor& x, const Tensor& weight, Tensors&) { return x.mul(weight).add(1).tanh(); }));
    report("operators: layers", operators,
           tape_of([](const Tensor& x, const Tensor& weight, Tensors&) { return layer(x, weight); }));
    report("operators: all kept", operators, tape_of([](const Tensor& x, const Tensor& weight, Tensors& kept) {
             return kept.emplace_back(x.mul(weight).sigmoid()).add(x);
           }));
    report("operators: breaks", operators,
           tape_of([](const Tensor& x, const Tensor& weight, Tensors&) { return weight.div(x.mul(x).sum().item()); }));
  }
  report("shapes: Dynamic::Auto", 400, shapes_under(Dynamic::Auto));
  report("shapes: Dynamic::Never", 400, shapes_under(Dynamic::Never));
  report("threads", 4, threads_of_one_function);
}

}  // namespace
}  // namespace wick::bench

int main() {
  try {
    wick::bench::report_all();
  } catch (const std::exception& error) {
    absl::FPrintF(stderr, "wick_scaling: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
