// Calls random programs with random sequences of sizes, strides, offsets, scalars and aliasing. Each call differs from
// the one before in a single respect, so that often one guard alone stands between it and code that is wrong for it.
#include <ATen/ATen.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "helpers/subject.h"

namespace wick::test {
namespace {

constexpr int kPrograms = 120;
constexpr int kCallsPerProgram = 24;
constexpr int64_t kLargestSize = 12;
constexpr int64_t kPoolLength = 1024;

class Random {
 public:
  explicit Random(int seed) : engine_(seed) {}

  /// The standard's distributions differ between libraries, and a seed must mean the same everywhere.
  int64_t between(int64_t least, int64_t greatest) {
    return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(greatest - least + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  const auto& among(const auto& items) { return items[between(0, std::ssize(items) - 1)]; }

 private:
  std::mt19937_64 engine_;
};

enum class Strides { Dense, Transposed, Padded, Stepped, Count };
enum class Broadcast { None, OneRow, OneColumn, Expanded, Count };
enum class Sharing { None, Storage, Blob, Count };

/// Everything that may change between two calls of one program.
struct Call {
  int64_t rows = 4;
  int64_t columns = 4;
  std::array<Strides, 2> strides{};
  std::array<int64_t, 2> offsets{};
  Broadcast broadcast = Broadcast::None;  // Of the second argument.
  Sharing sharing = Sharing::None;
  int64_t j = 2;
  int64_t k = 3;
  double real = 2;
};

std::string to_string(const Call& c) {
  return c10::str(c.rows, "x", c.columns, ", strides ", static_cast<int>(c.strides[0]), " and ",
                  static_cast<int>(c.strides[1]), ", offsets ", c.offsets[0], " and ", c.offsets[1], ", broadcast ",
                  static_cast<int>(c.broadcast), ", sharing ", static_cast<int>(c.sharing), ", j ", c.j, ", k ", c.k,
                  ", real ", c.real);
}

template <class Enum>
Enum any_of(Random& random) {
  return static_cast<Enum>(random.between(0, static_cast<int64_t>(Enum::Count) - 1));
}

enum class Aspect { Rows, Columns, Square, Strides, Offset, Broadcast, Sharing, J, K, BothIntegers, Real, Count };

void change(Call& call, Aspect aspect, Random& random) {
  constexpr std::array kReals{2.0, 3.0, 0.5, -0.5, -1.0, -2.0, 1.0, 0.0, 1.25, 2.5};
  const int64_t size = random.between(random.one_in(4) ? 0 : 2, kLargestSize);
  const int64_t integer = random.one_in(3) ? random.between(-kLargestSize, kLargestSize) : random.between(1, 4);
  const int64_t argument = random.between(0, 1);
  switch (aspect) {
    case Aspect::Rows: call.rows = size; break;
    case Aspect::Columns: call.columns = size; break;
    case Aspect::Square: call.rows = call.columns = size; break;
    case Aspect::Strides: call.strides[argument] = any_of<Strides>(random); break;
    case Aspect::Offset: call.offsets[argument] = size; break;
    case Aspect::Broadcast: call.broadcast = any_of<Broadcast>(random); break;
    case Aspect::Sharing: call.sharing = any_of<Sharing>(random); break;
    case Aspect::J: call.j = integer; break;
    case Aspect::K: call.k = integer; break;
    case Aspect::BothIntegers: call.j = call.k = integer; break;
    default: call.real = random.among(kReals);
  }
}

at::Tensor matrix_in(const at::Tensor& pool, int64_t rows, int64_t columns, Strides strides, int64_t offset) {
  const std::array<std::array<int64_t, 2>, 4> choices{
      {{columns, 1}, {1, rows}, {kLargestSize + 3, 1}, {2 * columns, 2}}};
  return pool.as_strided({rows, columns}, choices[static_cast<size_t>(strides)], offset);
}

/// The two arguments of a call, which lie in the pools.
std::pair<at::Tensor, at::Tensor> arguments_of(const Call& call, const Tensors& pools) {
  at::Tensor pool = pools[call.sharing == Sharing::None ? 1 : 0];
  if (call.sharing == Sharing::Blob) pool = at::from_blob(pool.mutable_data_ptr(), pool.sizes(), pool.options());
  const bool has_rows = call.broadcast == Broadcast::None || call.broadcast == Broadcast::OneColumn;
  const int64_t columns = call.broadcast == Broadcast::OneColumn ? 1 : call.columns;
  const at::Tensor y = matrix_in(pool, has_rows ? call.rows : 1, columns, call.strides[1], call.offsets[1]);
  return {matrix_in(pools[0], call.rows, call.columns, call.strides[0], call.offsets[0]),
          call.broadcast == Broadcast::Expanded ? y.expand({call.rows, columns}) : y};
}

struct Step {
  const char* name;
  at::Tensor (*apply)(const at::Tensor& x, const at::Tensor& y, const Call& call);
};

#define STEP(...)                                                                                                    \
  Step {                                                                                                             \
    #__VA_ARGS__, [](const at::Tensor& x, [[maybe_unused]] const at::Tensor& y, [[maybe_unused]] const Call& call) { \
      return at::Tensor(__VA_ARGS__);                                                                                \
    }                                                                                                                \
  }

/// These keep the shape of x. Their arithmetic is exact on small integers, so the order of a sum does not matter.
const std::array kInnerSteps{
    STEP(x + y),
    STEP(x* y),
    STEP(x.maximum(y)),
    STEP(x* call.real),
    STEP(x + call.j),
    STEP(x.add(y, call.k)),
    STEP(x - x.sum(1, true)),
    STEP(x* x.size(1) + at::arange(x.size(0)).unsqueeze(1)),
    STEP(x.roll(call.k, 1)),
    STEP(x.flip(0)),
    STEP(x.tril(call.j)),
    STEP(x.t().reshape({x.size(0), x.size(1)}) + 1),
};

const std::array kLastSteps{
    STEP(x.abs().pow(call.real)),
    STEP(x.pow(call.j)),
    STEP(x.sum() + at::arange(-1.0, 6.0, std::abs(call.real) + 0.5)),
    STEP(x.slice(1, 0, call.j) + y.slice(1, 0, call.k)),
    STEP(x.narrow(0, 0, 1) + y.select(0, 0).expand({call.j, -1})),
    STEP(x - y),
    STEP(x.slice(1, call.j, call.k) * 2),
    STEP(x.slice(0, call.j, std::nullopt, 3).sum(0)),
    STEP(x.slice(1, call.j, std::nullopt, 4) + y.slice(1, call.k, std::nullopt, 4)),
    STEP(x.slice(1, 0, std::nullopt, 5).squeeze(1).sum(-1)),
    STEP(x.slice(0, 0, std::nullopt, std::abs(call.k) + 1) + 1),
    STEP(x.select(1, call.j) + 1),
    STEP(x.repeat({std::abs(call.j), std::abs(call.k)})),
    STEP(x.repeat_interleave(std::abs(call.j), 1)),
    STEP(at::constant_pad_nd(x, {call.j, call.k}, call.real)),
    STEP(at::cat({x, x.slice(0, call.k)})),
    STEP(x.reshape({-1, x.size(1) % 2 == 0 ? 2 : 1}).sum(1)),
    STEP(x.flatten().narrow(0, 0, x.numel() / 3 * 3).reshape({x.numel() / 3, 3}).sum(0)),
    STEP(x.sum(0).unsqueeze(1) * x.sum(1)),
    STEP(x.sum() + at::arange(call.j, call.j + std::abs(call.k))),
};

#undef STEP

struct RandomProgram {
  RandomProgram(const Step& last_step, Random& random) : last(last_step), writes(random.one_in(5)) {
    for (int64_t count = random.between(0, 2); count > 0; --count) steps.push_back(random.among(kInnerSteps));
  }

  at::Tensor operator()(const at::Tensor& x, const at::Tensor& y, const Call& call) const {
    at::Tensor value = x;
    for (const Step& step : steps) value = step.apply(value, y, call);
    // Fusing the sum into the write is right only while y lies elsewhere than x.
    return writes ? x.copy_(value + y) : last.apply(value, y, call);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const Step& step : steps) all += c10::str(step.name, "; ");
    return all + (writes ? "write" : last.name);
  }

  /// A few of the aspects that matter to it. Each must change often, since a version has conditions only once it is
  /// symbolic, and they are tested only by a further change.
  [[nodiscard]] std::vector<Aspect> choose_aspects(Random& random) const {
    std::vector aspects{Aspect::Columns, any_of<Aspect>(random), any_of<Aspect>(random)};
    const auto add_if_used = [&](std::string_view name, std::initializer_list<Aspect> more) {
      if (text().find(name) != std::string::npos) aspects.insert(aspects.end(), more);
    };
    add_if_used("call.j", {Aspect::J});
    add_if_used("call.k", {Aspect::K, Aspect::BothIntegers});
    add_if_used("call.real", {Aspect::Real, Aspect::Real});
    add_if_used(" y", {Aspect::Broadcast, Aspect::Rows});
    add_if_used("write", {Aspect::Sharing, Aspect::Sharing, Aspect::Offset});
    return aspects;
  }

  std::vector<Step> steps;
  Step last;
  bool writes;
};

/// The pools after a call, and then its result unless it threw.
Tensors outcome(const auto& function, const Call& call, const Tensors& initial_pools) {
  Tensors all = copy_with_aliasing(initial_pools);
  const auto [x, y] = arguments_of(call, all);
  try {
    all.push_back(function(x, y, call));
  } catch (const Error&) {
    throw;
  } catch (const c10::Error&) {
    return all;
  }
  return all;
}

/// Returns how many calls ran in code that was compiled for an earlier one.
int64_t check_program(int seed, const Tensors& pools) {
  Random random(seed);
  const Dynamic policy = random.among(std::array{Dynamic::Auto, Dynamic::Auto, Dynamic::Always, Dynamic::Never});
  const RandomProgram program(kLastSteps[seed % kLastSteps.size()], random);
  const auto fast = compile(program, {.dynamic = policy, .recompile_limit = kCallsPerProgram});
  const std::vector<Aspect> aspects = program.choose_aspects(random);
  Call call{.offsets = {random.between(0, 5), random.between(0, 5)}};
  std::string history;
  for (int count = 0; count < kCallsPerProgram; ++count, change(call, random.among(aspects), random)) {
    history += to_string(call) + '\n';
    const std::string fault = difference(outcome(fast, call, pools), outcome(program, call, pools));
    if (!fault.empty()) FAIL("seed " << seed << ": " << program.text() << '\n' << history << fault << fast);
  }
  CAPTURE(seed, program.text(), history, fast);
  const Stats stats = fast.stats();
  CHECK(fast.explain().notes.size() == (stats.reference_runs > 0 ? 1 : 0));
  CHECK(fast.avoids_reference());
  return stats.graph_runs - stats.compiles;
}

TEST_CASE("no sequence of calls reaches code that is wrong for it", "[guards][property]") {
  const c10::InferenceMode inference;
  const Tensors pools{at::randint(-9, 10, {kPoolLength}, at::kDouble), at::randint(-9, 10, {kPoolLength}, at::kDouble)};
  int64_t hits = 0;
  for (int seed = 0; seed < kPrograms; ++seed) hits += check_program(seed, pools);
  CHECK(hits > kPrograms * kCallsPerProgram / 2);
}

}  // namespace
}  // namespace wick::test
