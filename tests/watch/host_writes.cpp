// Writes that no operator makes: each recorded operator must still read what was there at its call.
#include <ATen/ATen.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/add_cpu_dispatch.h>
#include <c10/core/GradMode.h>
#include <sys/mman.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::Equals;

// Always copied; copied when in doubt; and too large to copy whenever the function has a pointer.
constexpr std::array<int64_t, 3> kHostSizes{6, 20'000, 300'000};
// More than it takes for a path to be trusted.
constexpr int kManyCalls = 8;

enum class Place : uint8_t { Argument, BorrowedArgument, Captured, Listed, Frozen, RequiresGrad };
constexpr std::array kPlaces{Place::Argument, Place::BorrowedArgument, Place::Captured,
                             Place::Listed,   Place::Frozen,           Place::RequiresGrad};

/// A tensor, a pointer to it that is older than the compiled function, and a step that uses both.
class HostProgram {
 public:
  using Step = std::function<Tensors(Tensor& tensor, float* old_pointer)>;

  HostProgram(Place place, int64_t size, Step step)
      : place_(place), owner_(at::arange(size, at::kFloat)), tensor_(owner_), step_(std::move(step)) {
    if (place == Place::BorrowedArgument) tensor_ = at::from_blob(pointer_, {size});
    if (place == Place::RequiresGrad) tensor_.requires_grad_();
    const bool is_listed = place == Place::Listed || place == Place::Frozen;
    fast_.emplace([] {},
                  Options{.freeze_weights = place == Place::Frozen, .weights = Tensors(is_listed ? 1 : 0, tensor_)});
  }

  Tensors run_eagerly() {
    const c10::NoGradGuard no_grad;
    return step_(tensor_, pointer_);
  }
  Tensors run_compiled() {
    const c10::NoGradGuard no_grad;
    const bool is_argument = place_ == Place::Argument || place_ == Place::BorrowedArgument;
    return fast_->run([&](const Tensor& /*argument*/) { return step_(tensor_, pointer_); },
                      is_argument ? tensor_ : Tensor());
  }
  [[nodiscard]] const auto& fast() const { return *fast_; }

 private:
  Place place_;
  Tensor owner_;
  float* pointer_ = owner_.data_ptr<float>();
  Tensor tensor_;
  Step step_;
  std::optional<Compiled<std::function<void()>>> fast_;
};

void check_every_call(Place place, int64_t size, const HostProgram::Step& step) {
  HostProgram ours(place, size, step);
  HostProgram theirs(place, size, step);
  for (int call = 0; call < kManyCalls; ++call) {
    CAPTURE(place, size, call);
    REQUIRE_THAT(difference(ours.run_compiled(), theirs.run_eagerly()), Equals(""));
  }
}

void check_everywhere(const HostProgram::Step& step, bool is_heard) {
  for (const Place place : kPlaces) {
    if (place == Place::Frozen && !is_heard) continue;  // That breaks its promise.
    for (const int64_t size : kHostSizes) check_every_call(place, size, step);
  }
}

/// An element that a sample of the tensor does not hold.
int64_t unsampled(const Tensor& tensor) { return tensor.numel() / 3; }

Tensors around(const Tensor& tensor, const std::function<void()>& write) {
  Tensor before = tensor * 2;
  write();
  return {std::move(before), tensor * 3};
}

TEST_CASE("a pointer taken at the top of the function may be written later", "[host]") {
  check_everywhere(
      [](Tensor& tensor, float* /*old_pointer*/) {
        auto elements = tensor.accessor<float, 1>();
        return around(tensor, [&] { elements[unsampled(tensor)] += 1000; });
      },
      true);
}

TEST_CASE("a kernel that skips the dispatcher may write", "[host]") {
  check_everywhere(
      [](Tensor& tensor, float* /*old_pointer*/) {
        const Tensor one = eager([] { return at::ones({1}); });
        return around(tensor, [&] { at::cpu::add_(tensor, one); });
      },
      true);
}

TEST_CASE("a finite difference through a pointer sees its nudge", "[host]") {
  const bool is_heard = GENERATE(true, false);
  check_everywhere(
      [=](Tensor& tensor, float* old_pointer) {
        const Tensor before = tensor * 2;
        float& element = (is_heard ? tensor.data_ptr<float>() : old_pointer)[unsampled(tensor)];
        element += 1;
        const Tensor nudged = tensor * 2;
        element -= 1;
        return Tensors{nudged - before};
      },
      is_heard);
}

TEST_CASE("a pointer from before compile() may be written", "[host]") {
  check_everywhere(
      [](Tensor& tensor, float* old_pointer) {
        return around(tensor.slice(0, 1), [&] { old_pointer[unsampled(tensor)] += 1000; });
      },
      false);
}

TEST_CASE("a pointer from the storage may be written", "[host]") {
  const auto step = [](const Tensor& tensor) {
    auto* data = static_cast<float*>(tensor.storage().data_ptr().get());
    return around(tensor, [&] { data[unsampled(tensor)] += 1000; });
  };
  check_everywhere([&](Tensor& tensor, float* /*old_pointer*/) { return step(tensor); }, false);
  check_everywhere([&](Tensor& tensor, float* /*old_pointer*/) { return step(tensor + 1); }, true);
}

TEST_CASE("a write through an old pointer comes before an operator's write", "[host]") {
  check_everywhere(
      [](Tensor& tensor, float* old_pointer) {
        const Tensor before = tensor * 2;
        old_pointer[unsampled(tensor)] += 1000;
        tensor.slice(0, 0, 3).add_(1);
        return Tensors{before, tensor.clone()};
      },
      false);
}

TEST_CASE("a storage may be reallocated under its readers", "[host]") {
  const int64_t size = GENERATE(from_range(kHostSizes));
  const int64_t new_size = GENERATE_COPY(0, size / 2, size * 2);
  const auto fast = wick::compile([&](const Tensor& x) {
    const Tensor result = x * 2;
    at::native::resize_bytes_cpu(x.storage().unsafeGetStorageImpl(), new_size * 4);
    return result;
  });
  for (int call = 0; call < kManyCalls; ++call)
    CHECK_THAT(difference(fast(at::arange(size, at::kFloat)), at::arange(size, at::kFloat) * 2), Equals(""));
}

TEST_CASE("the memory of a from_blob argument may be refilled or unmapped", "[host]") {
  const int64_t size = GENERATE(from_range(kHostSizes));
  const bool unmaps = GENERATE(false, true);
  const auto fast = compile([&](const Tensor& x, float* buffer) {
    const Tensor request = x.clone();
    const Tensor head = x.slice(0, 0, 2) + 1;
    unmaps ? static_cast<void>(munmap(buffer, size * 4)) : static_cast<void>(std::fill_n(buffer, size, 9.0F));
    return Tensors{request * 2, head};
  });
  for (int call = 0; call < kManyCalls; ++call) {
    auto* buffer =
        static_cast<float*>(mmap(nullptr, size * 4, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::fill_n(buffer, size, 1.0F);
    CHECK_THAT(difference(fast(at::from_blob(buffer, {size}), buffer), {at::full({size}, 2.0F), at::full({2}, 2.0F)}),
               Equals(""));
    if (!unmaps) munmap(buffer, size * 4);
  }
  CHECK(fast.is_whole());
}

TEST_CASE("copies change no graph, so any kind of argument warms up for any other", "[host]") {
  const int64_t size = GENERATE(from_range(kHostSizes));
  const Tensor weight = at::rand({size});
  auto fast = compile([&](const Tensor& x) { return (x * weight + x).tanh(); }, {.weights = {weight}});
  const Tensor x = at::rand({size});
  const Tensor expected = fast(x);
  fast.seal();
  for (int call = 0; call < kManyCalls; ++call) {
    if (call % 3 == 0) CHECK(weight.data_ptr() != nullptr);
    CHECK(fast(call % 2 == 0 ? x : at::from_blob(x.data_ptr(), {size})).equal(expected));
  }
  CHECK(fast.is_whole());
  CHECK(fast.explain().notes.size() == (generates_code() ? 0 : 1));
}

TEST_CASE("a small part of a large borrowed argument is copied alone", "[host]") {
  std::vector<float> buffer(4'000'000, 1);
  const auto fast = compile([&](const Tensor& x) {
    const Tensor before = x.slice(0, 5, 9) * 2;
    buffer[6] = 4;
    return before + x.slice(0, 5, 9);
  });
  CHECK(fast(at::from_blob(buffer.data(), {std::ssize(buffer)})).equal(at::tensor({3.0F, 6.0F, 3.0F, 3.0F})));
  CHECK(fast.is_whole());
}

TEST_CASE("parts of one input that are read in turn each keep their own time", "[host]") {
  const int64_t width = GENERATE(3, 700, 5'000, 100'000);
  const auto step = [=](Tensor& tensor, float* old_pointer) {
    const Tensor rows = tensor.view({6, width});
    const Tensor picks = eager([] { return at::tensor({4L, -5L}); });
    Tensors results{rows[2] * 2, rows.index({picks}), rows.select(1, 1) * 2};
    old_pointer[5 * width + 2] += 1000;
    results.push_back(rows[5] * 2);
    old_pointer[4 * width + 2] += 1000;
    results.push_back(rows.index({picks}));
    rows[0].copy_(rows[3]);
    old_pointer[2 * width] += 1000;
    results.push_back(rows.clone());
    return results;
  };
  for (const Place place : {Place::Argument, Place::BorrowedArgument, Place::Listed})
    check_every_call(place, 6 * width, step);
}

TEST_CASE("a branch that is first taken late gets the caution of a first call", "[host]") {
  const Place place = GENERATE(Place::Argument, Place::Captured, Place::Listed);
  bool is_late = false;
  const auto step = [&](Tensor& tensor, float* old_pointer) {
    Tensor result = tensor * 2;
    if (is_late) {
      result = result.neg();
      old_pointer[unsampled(tensor)] += 1000;
    }
    return Tensors{result};
  };
  HostProgram ours(place, kHostSizes[2], step);
  HostProgram theirs(place, kHostSizes[2], step);
  for (int call = 0; call < 3 * kManyCalls; ++call) {
    is_late = call >= kManyCalls;
    REQUIRE_THAT(difference(ours.run_compiled(), theirs.run_eagerly()), Equals(""));
  }
  CHECK_THAT(c10::str(ours.fast().explain()), ContainsSubstring("a pointer that wick had not heard of"));
}

TEST_CASE("calls that could not have shown a write earn no trust", "[host]") {
  enum class Excuse : uint8_t { Throws, Breaks, IsSmall };
  const Excuse excuse = GENERATE(Excuse::Throws, Excuse::Breaks, Excuse::IsSmall);
  const Tensor other = at::ones({kHostSizes[1]});
  const auto fast = wick::compile([&](const Tensor& x, float* old_pointer, bool is_early) {
    Tensor sum = other.sum() + x.sum();
    if (is_early && excuse == Excuse::Throws) throw std::invalid_argument("a bad request");
    if (is_early && excuse == Excuse::Breaks) sum.item();
    old_pointer[unsampled(x)] = 5;
    return sum;
  });
  for (int call = 0; call < 2 * kManyCalls; ++call) {
    CAPTURE(excuse, call);
    const bool is_early = call < kManyCalls;
    const Tensor x = at::ones({is_early && excuse == Excuse::IsSmall ? 100 : kHostSizes[1]});
    if (is_early && excuse == Excuse::Throws) {
      CHECK_THROWS_AS(fast(x, x.data_ptr<float>(), true), std::invalid_argument);
    } else {
      CHECK(fast(x, x.data_ptr<float>(), is_early).item<int64_t>() == other.numel() + x.numel());
    }
  }
}

TEST_CASE("each pointer that is taken between calls casts doubt, however many came before", "[host]") {
  const int earlier_requests = GENERATE(0, 2, 4, 10);
  const bool freezes = GENERATE(false, true);
  const Tensor weight = at::ones({kHostSizes[1]});
  float* pointer = nullptr;
  const auto fast = wick::compile(
      [&] {
        Tensor sum = weight.sum();
        if (pointer != nullptr && !freezes) pointer[unsampled(weight)] += 1;
        return sum + at::ones({});
      },
      {.freeze_weights = freezes, .weights = {weight}});
  for (int request = 0; request <= earlier_requests; ++request) {
    if (request > 0) weight.data_ptr();
    for (int call = 0; call < kManyCalls; ++call) fast();
  }
  pointer = weight.data_ptr<float>();
  CHECK(fast().item<int64_t>() == weight.numel() + 1);
  pointer[unsampled(weight)] = 3;
  CHECK(fast().item<int64_t>() == weight.numel() + 3);
}

TEST_CASE("an unheard write that begins late is an error once, and right from then on", "[host]") {
  const Place place = GENERATE(Place::Argument, Place::Captured, Place::Listed);
  float next = 0;
  HostProgram program(place, kHostSizes[2], [&](Tensor& tensor, float* old_pointer) {
    return around(tensor, [&] { old_pointer[0] = next; });
  });
  for (int call = 0; call < kManyCalls; ++call) program.run_compiled();
  next = 1;
  CHECK_THROWS_AS(program.run_compiled(), Error);
  for (int call = 2; call < kManyCalls; ++call) {
    next = static_cast<float>(call);
    const Tensors results = program.run_compiled();
    CHECK(results[0][0].item<float>() == 2 * (next - 1));
    CHECK(results[1][0].item<float>() == 3 * next);
  }
}

TEST_CASE("a write beside the part that is read is no error", "[host]") {
  const Tensor table = at::ones({8, 20'000});
  auto* data = table.data_ptr<float>();
  bool writes = false;
  const auto fast = compile([&](const Tensor& x) {
    const Tensor result = x[3] * 2 + x.select(1, 7).sum();
    if (writes) std::fill_n(data, 7, 5.0F);
    return result;
  });
  for (int call = 0; call < 2 * kManyCalls; ++call) {
    writes = call > kManyCalls;
    CHECK(fast(table).equal(at::full({20'000}, 10.0F)));
  }
  CHECK(fast.is_whole());
}

TEST_CASE("a declined operator that asks for a weight's pointer costs later readers nothing", "[host]") {
  const Tensor weight = at::randn({300, 300, 2, 2});
  const auto fast = compile(
      [&](const Tensor& x) {
        const Tensor grown = at::conv_transpose2d(x, weight);
        return at::conv2d(grown, weight).relu();
      },
      {.freeze_weights = GENERATE(false, true), .weights = {weight}});
  const Tensor x = at::randn({2, 300, 2, 2}) / 100;
  for (int call = 0; call < kManyCalls; ++call) fast(x);
  CHECK(fast.stats().graph_runs == kManyCalls);
  CHECK(fast.stats().compiles == 1);
}

TEST_CASE("an armed weight can still be cloned lazily", "[host]") {
  const Tensor weight = at::ones({kHostSizes[1]});
  const auto fast = compile([&](const Tensor& x) { return x * weight; }, {.weights = {weight}});
  const Tensor lazy = at::_lazy_clone(weight);
  CHECK_THAT(fast, MatchesEagerOn(at::rand({kHostSizes[1]})));
  weight.mul_(2);
  CHECK_THAT(fast, MatchesEagerOn(at::rand({kHostSizes[1]})));
  CHECK(lazy.equal(at::ones({kHostSizes[1]})));
}

}  // namespace
}  // namespace wick::test
