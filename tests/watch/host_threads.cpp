// Host writes from other threads, in programs that have no race in eager.
#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <mutex>
#include <thread>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

bool is_all(const Tensor& tensor, float value) {
  const std::span elements(tensor.const_data_ptr<float>(), tensor.numel());
  return std::ranges::all_of(elements, [&](float element) { return element == value; });
}

TEST_CASE("a parameter that is read under a lock may be swapped right after it", "[host]") {
  const int64_t size = GENERATE(4, 20'000, 300'000);
  const Tensor weight = at::ones({size});
  std::mutex mutex;
  float next = 1;
  const auto fast = compile(
      [&](const Tensor& x) {
        std::unique_lock lock(mutex);
        const Tensor result = x * weight;
        lock.unlock();
        std::jthread([&] {
          const std::scoped_lock swapping(mutex);
          weight.fill_(++next);
        }).join();
        return result + 1;
      },
      {.freeze_weights = GENERATE(false, true), .weights = {weight}});
  for (int call = 1; call <= 12; ++call) CHECK(is_all(fast(at::ones({size})), static_cast<float>(call + 1)));
}

TEST_CASE("weights may be swapped under a lock while calls are running", "[host]") {
  const ScopedThreads threads(1);
  const int64_t size = GENERATE(4, 20'000);
  const Tensor weight = at::ones({size});
  std::mutex mutex;
  float value = 1;
  const auto fast = wick::compile(
      [&](const Tensor& x) {
        const std::scoped_lock lock(mutex);
        return std::pair(x * weight, value);
      },
      {.weights = {weight}});
  std::atomic<int> faults = 0;
  {
    const auto serve = [&] {
      const Tensor x = at::ones({size});
      for (int call = 0; call < 500; ++call) {
        const auto [result, expected] = fast(x);
        faults += is_all(result, expected) ? 0 : 1;
      }
    };
    const std::jthread swapper([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield()) {
        const std::scoped_lock lock(mutex);
        weight.fill_(++value);
      }
    });
    const std::jthread first(serve);
    serve();
  }
  CHECK(faults == 0);
}

/// If another thread's pointer set off the alarm, only LibTorch's plain field orders this after that thread's copy.
[[gnu::noinline]] void increment_after_others_alarm(const Tensor& row, int64_t place) {
  row.data_ptr<float>()[place] += 1;
}

TEST_CASE("two threads may each write their own row of one tensor", "[host]") {
  const ScopedThreads threads(1);
  const int64_t width = GENERATE(4, 5'000, 20'000);
  const Tensor rows = at::zeros({2, width});
  const auto fast = wick::compile([](const Tensor& row) {
    const Tensor result = row * 2;
    increment_after_others_alarm(row, row.numel() / 3);
    return result;
  });
  std::atomic<int> faults = 0;
  const auto work = [&](const Tensor& row) {
    for (int call = 0; call < 3000; ++call)
      faults += fast(row).const_data_ptr<float>()[width / 3] == static_cast<float>(2 * call) ? 0 : 1;
  };
  {
    const std::jthread first(work, rows[0]);
    const std::jthread second(work, rows[1]);
  }
  CHECK(faults == 0);
}

TEST_CASE("threads outside any call may take pointers to their own rows of an argument's tensor", "[host]") {
  const ScopedThreads threads(1);
  constexpr int64_t kWidth = 20'000;
  const Tensor rows = at::zeros({3, kWidth});
  const auto fast = wick::compile([](const Tensor& row) {
    const Tensor result = ((row * 2).abs() + 1).relu() - 1;
    increment_after_others_alarm(row, kWidth / 3);
    return result;
  });
  const auto write = [](const std::stop_token& stop, const Tensor& row) {
    for (; !stop.stop_requested(); std::this_thread::yield()) row.data_ptr<float>()[0] += 1;
  };
  const Tensor own = rows[0];
  const std::jthread second(write, rows[1]);
  const std::jthread third(write, rows[2]);
  int faults = 0;
  for (int call = 0; call < 3000; ++call)
    faults += fast(own).const_data_ptr<float>()[kWidth / 3] == static_cast<float>(2 * call) ? 0 : 1;
  CHECK(faults == 0);
}

TEST_CASE("a write that one call records comes after another call's reads", "[host]") {
  const int64_t size = GENERATE(4, 300'000);
  const Tensor shared = at::ones({size});
  const auto writer = wick::compile([&] { shared.add_(1); });
  const auto reader = compile([&] {
    const Tensor before = shared * 2;
    std::jthread([&] { writer(); }).join();
    return before + shared;
  });
  for (int call = 1; call <= 8; ++call) CHECK(is_all(reader(), static_cast<float>(3 * call + 1)));
  CHECK(reader.is_whole());
}

}  // namespace
}  // namespace wick::test
