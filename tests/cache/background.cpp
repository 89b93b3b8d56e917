// Options::background.
#include <ATen/ATen.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <future>
#include <thread>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

struct Layers {
  at::Tensor operator()(const at::Tensor& x) const {
    return at::linear(at::linear(x, first).relu(), second).softmax(-1);
  }
  [[nodiscard]] Options options() const {
    return {.freeze_weights = true, .weights = {first, second}, .background = true};
  }

  at::Tensor first = at::randn({256, 64}) / 8;
  at::Tensor second = at::randn({64, 256}) / 64;
};

/// Holds the compiling thread in the middle of its next compile, where it logs the graph.
class HeldCompile {
 public:
  HeldCompile() {
    set_log_handler([this, caller = std::this_thread::get_id()](LogLevel, std::string_view) {
      if (std::this_thread::get_id() == caller || has_begun_.exchange(true)) return;
      has_begun_.notify_all();
      is_released_.wait(false);
    });
  }
  HeldCompile(const HeldCompile&) = delete;
  HeldCompile& operator=(const HeldCompile&) = delete;
  ~HeldCompile() {
    release();
    set_log_handler({});
  }

  void wait_until_it_begins() const { has_begun_.wait(false); }
  void release() {
    is_released_ = true;
    is_released_.notify_all();
  }
  /// Calls a function that may have to wait for the compile, and lets that go on meanwhile.
  void during(const auto& action) {
    wait_until_it_begins();
    const std::jthread later([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      release();
    });
    action();
  }

 private:
  ScopedVariable log_{"WICK_LOG", "graphs"};
  std::atomic<bool> has_begun_ = false;
  std::atomic<bool> is_released_ = false;
};

TEST_CASE("calls run on LibTorch while another thread compiles and packs, and then switch over", "[background]") {
  HeldCompile compile_of_first;
  const Layers layers;
  const auto fast = test::compile(layers, layers.options());
  const at::Tensor x = at::randn({4, 64});
  for (int call = 0; call < 3; ++call) CHECK_THAT(fast, MatchesEagerOn(x));
  compile_of_first.wait_until_it_begins();
  CHECK(fast.stats().reference_runs == 3);
  CHECK(fast.stats().compiles == 0);
  compile_of_first.release();
  fast.wait();
  fast(x);  // Eager's own use of the weights may have put off packing them.
  fast.wait();
  const Stats before = fast.stats();
  CHECK(before.compiles == 1);
  CHECK((before.memory_bytes >= 2 * layers.first.numel() * 4) == generates_code());
  CHECK_THAT(fast, MatchesEagerOn(x));
  CHECK(fast.stats().reference_runs == before.reference_runs + (generates_code() ? 0 : 1));
}

TEST_CASE("seal() keeps what the calls before it have asked for", "[background]") {
  HeldCompile held;
  const Layers layers;
  auto fast = wick::compile(layers, layers.options());
  for (const int64_t rows : {4, 7, 1}) fast(at::randn({rows, 64}));
  held.during([&] { fast.seal(); });
  CHECK(fast.stats().compiles == 3);
  for (const int64_t rows : {4, 9, 1}) fast(at::randn({rows, 64}));
  fast(at::randn({2, 2, 64}));
  fast.wait();
  CHECK(fast.stats().compiles == 3);
  CHECK(fast.stats().reference_runs == (generates_code() ? 4 : 7));
}

TEST_CASE("a function may be reset or destroyed in the middle of a compile", "[background]") {
  HeldCompile held;
  std::optional layers = Layers();
  std::optional fast = test::compile(*layers, layers->options());
  for (const int64_t rows : {4, 7, 1}) (*fast)(at::randn({rows, 64}));
  const auto weight = layers->first.storage().getWeakStorageImpl();
  layers.reset();
  if (GENERATE(false, true)) {
    held.during([&] { fast->reset(); });
    CHECK(fast->stats().compiles == 1);
    CHECK(fast->explain().graphs.empty());
    CHECK_THAT(*fast, MatchesEagerOn(at::randn({4, 64})));
    fast.reset();
  } else {
    held.during([&] { fast.reset(); });
  }
  CHECK(weight.expired());
}

TEST_CASE("a weight that is written while it waits to be packed gives its new values", "[background]") {
  HeldCompile held;
  const Layers layers;
  const auto fast = test::compile(layers, layers.options());
  const at::Tensor x = at::randn({4, 64});
  const at::Tensor original = layers.first.clone();
  fast(x);
  held.wait_until_it_begins();
  layers.first.normal_();
  held.release();
  fast.wait();
  if (GENERATE(false, true)) layers.first.copy_(original);  // Then its checksum is as it was.
  for (int call = 0; call < 4; ++call, fast.wait()) CHECK_THAT(fast, MatchesEagerOn(x));
}

TEST_CASE("a compile that fails in the background is logged and counted", "[background]") {
  const CapturedLog log;
  // With ten symbolic sizes, it is past its budget.
  const auto fast =
      test::compile([](const at::Tensor& x) { return at::constant_pad_nd(x, std::vector<int64_t>(20, 2)).sum(); },
                    {.dynamic = Dynamic::Always, .background = true});
  const at::Tensor x = at::ones(std::vector<int64_t>(10, 2), at::kByte);
  CHECK(fast(x).item<int64_t>() == 1024);
  fast.wait();
  CHECK(fast.stats().failed_compiles == 1);
  CHECK(log.lines().at(0).find("could not be compiled") != std::string::npos);
}

#ifndef __SANITIZE_THREAD__  // It refuses threads in the child of a process that has some.
TEST_CASE("a child that is forked in the middle of a compile goes on compiling", "[background]") {
  const ScopedThreads threads(1);
  HeldCompile held;
  const Layers layers;
  const auto fast = wick::compile(layers, layers.options());
  const at::Tensor x = at::randn({7, 64});
  const at::Tensor expected = layers(x);
  fast(at::randn({4, 64}));
  fast(x);
  const auto serves = [&] {
    fast.wait();
    const int64_t before = fast.stats().reference_runs;
    return fast(x).allclose(expected, 1e-4) && fast.stats().compiles == 2 &&
           (fast.stats().reference_runs == before) == generates_code();
  };
  pid_t child = -1;
  held.during([&] {
    child = fork();
    if (child == 0) _exit(serves() ? 0 : 1);
  });
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(serves());
}
#endif

TEST_CASE("borrowed weights are read only during calls", "[background]") {
  const c10::InferenceMode inference;
  auto memory = std::make_unique<std::vector<float>>(512 * 512, 0.5F);
  const at::Tensor weight = at::from_blob(memory->data(), {512, 512});
  const auto fast = wick::compile([&](const at::Tensor& x) { return at::linear(x, weight); },
                                  {.freeze_weights = true, .weights = {weight}, .background = true});
  const at::Tensor x = at::ones({8, 512});
  fast(x);
  fast.wait();
  CHECK(fast(x).eq(256).all().item<bool>());
  CHECK(fast.stats().reference_runs == (generates_code() ? 1 : 2));
  fast(at::ones({1, 512}));
  memory.reset();
  fast.wait();
}

}  // namespace
}  // namespace wick::test
