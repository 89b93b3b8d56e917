// A server's life: many threads, endless requests, failures, sandboxes and forks.
#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fstream>
#include <future>
#include <random>
#include <thread>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

constexpr int64_t kVocabulary = 50;

/// Each depth is another graph structure. An id that is out of range throws only when its graph runs.
auto small_model(Options options = {}) {
  const Tensor table = at::randn({kVocabulary, 24});
  const Tensor weight = at::randn({24, 24}) / 5;
  options.weights = {table, weight};
  return test::compile(
      [=](const Tensor& ids, int64_t depth) {
        Tensor x = at::embedding(table, ids + 1);
        for (int64_t layer = 0; layer < depth; ++layer) x = at::linear(x, weight).softmax(-1) + x;
        return x;
      },
      options);
}

Tensor ids(int64_t length) { return at::arange(length) % (kVocabulary - 1); }

bool answers_rightly(const auto& model, int64_t length, int64_t depth) {
  return difference(model(ids(length), depth), model.original(ids(length), depth)).empty();
}

template <class Error>
bool throws(const auto& action) {
  try {
    action();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) threads.emplace_back(work, number);
}

/// Whether a forked copy of this process returns true.
bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/// As a service manager's MemoryDenyWriteExecute does.
bool deny_executable_memory() {
  auto rules = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog filter{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

int64_t writable_and_executable_mappings() {
  std::ifstream maps("/proc/self/maps");
  int64_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line.compare(line.find(' ') + 2, 2, "wx") == 0 ? 1 : 0;
  return count;
}

TEST_CASE("calls, misses, evictions, resets and errors mix on eight threads", "[serving]") {
  auto model = small_model({.max_graphs = 3, .freeze_weights = GENERATE(false, true)});
  std::atomic<int> faults = 0;
  on_threads(8, [&](int number) {
    const c10::InferenceMode inference;
    std::mt19937 random(number);
    for (int request = 0; request < 40; ++request) {
      const auto choice = random() % 20;
      if (choice == 0) model.reset();
      if (choice == 1) model.seal();
      if (choice == 2) faults += std::ssize(model.explain().graphs) > 3 ? 1 : 0;
      if (choice == 3) faults += throws<c10::IndexError>([&] { model(ids(5) + kVocabulary, 1); }) ? 0 : 1;
      faults += answers_rightly(model, 1 + random() % 30, random() % 4) ? 0 : 1;
    }
  });
  CHECK(faults == 0);
  model.reset();
  CHECK(model.stats().memory_bytes == 0);
}

TEST_CASE("eight threads share an argument, break their graphs and hand on pending results", "[serving]") {
  const Tensor shared = at::rand({40, 8});
  auto fast = test::compile([](const Tensor& x, int64_t rows) {
    const Tensor pending = x.narrow(0, 0, rows) * 2;
    const float first = std::async(std::launch::async, [&] { return *pending.const_data_ptr<float>(); }).get();
    return x.flip(0) + (pending > first).sum().item<int64_t>();
  });
  std::atomic<int> faults = 0;
  on_threads(8, [&](int number) {
    for (int64_t rows = 1 + number; rows <= 30; ++rows) {
      if (rows == 20) fast.reset();
      faults += difference(fast(shared, rows), fast.original(shared, rows)).empty() ? 0 : 1;
    }
  });
  CHECK(faults == 0);
  CHECK(fast.stats().graph_breaks == 2 * fast.stats().calls);
}

TEST_CASE("a hit does not wait for another thread's compile", "[serving]") {
  const ScopedVariable topics("WICK_LOG", "graphs");
  const CapturedLog log;
  const auto model = small_model();
  model(ids(4), 1);

  // The compile stops in its log message until the hit has returned.
  std::promise<void> compiling;
  std::promise<void> served;
  set_log_handler([&](LogLevel, std::string_view) {
    compiling.set_value();
    served.get_future().wait();
  });
  auto miss = std::async(std::launch::async, [&] { return answers_rightly(model, 9, 1); });
  compiling.get_future().wait();
  CHECK(answers_rightly(model, 4, 1));
  served.set_value();
  CHECK(miss.get());
}

TEST_CASE("memory stays bounded under new shapes, structures and threads", "[serving]") {
  const auto model = small_model({.dynamic = Dynamic::Never, .max_graphs = 4, .freeze_weights = true});
  const auto serve = [&](int64_t first_length) {
    for (int64_t length = first_length; length > first_length - 30; --length) {
      on_threads(1, [&](int) { model(ids(length), 1 + length % 3); });
    }
    return model.stats().memory_bytes;
  };
  const int64_t early = serve(200);
  for (const int64_t first_length : {170, 140}) CHECK(serve(first_length) <= early * 5 / 4);
  CHECK(model.explain().graphs.size() == 4);
}

TEST_CASE("an allocation that fails throws, and harms no later call", "[serving]") {
  const bool is_result = GENERATE(false, true);
  const auto fast = compile([&](const Tensor& x, int64_t rows) {
    const Tensor large = x.expand({rows, 8}) + 1;
    return is_result ? large : large.t().mm(large);
  });
  const Tensor x = at::rand({8});
  CHECK_THAT(fast, MatchesEagerOn(x, 3));
  CHECK_THROWS_AS(fast(x, int64_t{1} << 50), c10::Error);
  CHECK_THAT(fast, MatchesEagerOn(x, 3));
  CHECK_THAT(fast, MatchesEagerOn(x, 9));
}

TEST_CASE("a request's deleter may use other arguments of the call", "[serving]") {
  const auto fast = wick::compile([](Tensor request, const Tensor& served) {
    const Tensor sum = std::exchange(request, {}) + served;
    graph_break();
    return sum + 1;
  });
  std::vector<float> body(4, 2);
  const Tensor served = at::zeros({1});
  const Tensor answer = fast(at::from_blob(body.data(), {4}, [&](void*) { ++*served.data_ptr<float>(); }), served);
  CHECK(answer.equal(at::full({4}, 3.0)));
  CHECK(served.item<float>() == 1);
}

TEST_CASE("no memory is writable and executable at once", "[serving]") {
  const int64_t before = writable_and_executable_mappings();
  const auto model = small_model();
  model(ids(7), 2);
  CHECK(writable_and_executable_mappings() == before);
}

TEST_CASE("a fork serves what was warmed up, and compiles for itself", "[serving]") {
  const ScopedThreads threads(1);  // OpenMP's threads do not survive a fork.
  const auto model = small_model({.freeze_weights = true});
  model(ids(7), 2);
  CHECK(holds_in_child([&] {
    const bool hits = answers_rightly(model, 7, 2) && model.stats().compiles == 1;
    return hits && answers_rightly(model, 9, 3) && model.is_whole();
  }));
  CHECK(answers_rightly(model, 7, 2));
  CHECK(model.stats().compiles == 1);
}

TEST_CASE("without executable memory, graphs run on the reference backend", "[serving]") {
  if (!generates_code()) SKIP("this run generates no code");
  const ScopedThreads threads(1);
  if (!holds_in_child(deny_executable_memory)) SKIP("this system has no seccomp filters");
  CHECK(holds_in_child([&] {
    const auto model = small_model();
    return deny_executable_memory() && answers_rightly(model, 7, 2) && model.stats().reference_runs == 1 &&
           model.explain().notes.at(0).what.find("denied executable memory") != std::string::npos;
  }));
}

}  // namespace
}  // namespace wick::test
