#include "loop.h"

#include <ATen/ops/allclose.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <algorithm>
#include <ranges>

#include "trial.h"

namespace wick::fuzz {
namespace {

constexpr size_t kMostStepsOfABody = 3;
constexpr int64_t kFewPasses = 100;
constexpr int64_t kManyPasses = 1000;
constexpr int64_t kMostGrowth = 15;
constexpr int64_t kLittleWork = 100'000;  // Unused results are computed only where a long tape is cut.

bool is_plain_call(const Statement& statement) {
  return statement.action == Action::Call && !statement.is_caught && !statement.is_untraced;
}

/// Follows first operands back from a value, to an input if they lead to one.
Id source_of(const Script& script, Id id) {
  for (const Statement& statement : script.statements | std::views::reverse) {
    if (id < statement.first_result || id >= statement.first_result + statement.result_count) continue;
    std::optional<Id> first;
    for_each_operand(statement, [&](const Value& operand) {
      if (!first && !operand.selects) first = operand.id;
    });
    id = first.value_or(-1);
  }
  return id;
}

/// The elements of `x`, cut short or repeated to fill the sizes of `like`.
at::Tensor refit(at::Tensor x, const at::Tensor& like) {
  if (x.numel() < like.numel()) x = x.flatten().repeat((like.numel() + x.numel() - 1) / x.numel());
  if (x.numel() > like.numel()) x = x.flatten().slice(0, 0, like.numel());
  if (x.sizes() != like.sizes()) x = x.reshape(like.sizes());
  return x.to(like.scalar_type());
}

std::optional<Fault> run_passes(const Loop& loop, int64_t passes, Dynamic dynamic, Stats& stats) {
  const auto fast =
      compile([&](const Tensors& arguments) { return loop.run(arguments, passes); }, {.dynamic = dynamic});
  const at::Tensor result = fast(loop.arguments());
  stats = fast.stats();
  if (stats.reference_runs > 0) {
    for (const Event& note : fast.explain().notes) {
      if (note.what.find("could not be compiled") != std::string::npos) return Fault{"not compiled", note.what};
    }
  }
  if (loop.only_moves_data() && !at::allclose(result, loop.run(loop.arguments(), passes), 0, 0, /*equal_nan=*/true))
    return Fault{"value", c10::str("after ", passes, " passes")};
  return {};
}

}  // namespace

Program shortened(Program program) {
  program.steps.resize(std::min(program.steps.size(), 1 + program.seed % kMostStepsOfABody));
  program.calls.resize(1);
  for (int64_t& extent : program.calls[0].extents) extent = std::min<int64_t>(extent, 35);
  program.mode = Mode::Inference;
  program.is_large = false;
  return program;
}

std::optional<Loop> Loop::of(const Program& program, int64_t passes) {
  const Script script = scripts_of(program).at(0);
  if (script.throws || script.statements.empty() || !std::ranges::all_of(script.statements, is_plain_call)) return {};
  const Statement& last = script.statements.back();
  const Id result = last.result_count > 0 ? last.first_result : last.subject().id;
  Loop loop(script, result, source_of(script, result));
  try {
    if (loop.run(loop.arguments(), 0).numel() > 0 && loop.run(loop.arguments(), passes).defined()) return loop;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): such a program makes no loop
  }
  return {};
}

Tensors Loop::arguments() const {
  Frame frame;
  Tensors tensors;
  for (const Input& input : script_.inputs) {
    frame.add(input);
    tensors.push_back(frame[input.value.id]);
  }
  return tensors;
}

at::Tensor Loop::run(const Tensors& arguments, int64_t passes) const {
  Frame frame;
  for (size_t input = 0; input < arguments.size(); ++input) frame.add(script_.inputs[input].value.id, arguments[input]);
  const at::Tensor first = frame[carried_];
  while (passes-- > 0) {
    for (const Statement& statement : script_.statements) frame.name(statement, frame.evaluate(statement));
    if (frame[result_].numel() == 0) throw std::length_error("the body gives nothing to carry");
    frame.add(carried_, refit(frame[result_], first));
  }
  return frame[carried_];
}

bool Loop::only_moves_data() const {
  const Dtype dtype = script_.inputs[0].value.dtype;
  const auto moves = [](const Statement& statement) {
    const auto is_dtype = [](const Argument& argument) { return std::holds_alternative<Dtype>(argument); };
    return statement.accuracy == Accuracy::Moved && std::ranges::none_of(statement.arguments, is_dtype);
  };
  return std::ranges::all_of(script_.statements, moves) &&
         std::ranges::all_of(script_.inputs, [&](const Input& input) { return input.value.dtype == dtype; });
}

std::optional<Fault> run_loop_trial(const Program& program, Totals& totals) {
  const c10::InferenceMode inference;
  const std::optional<Loop> loop = Loop::of(program, kManyPasses);
  if (!loop) return {};
  const Dynamic dynamic = program.is_always_dynamic ? Dynamic::Always : Dynamic::Auto;
  Stats few;
  Stats many;
  if (std::optional<Fault> fault = run_passes(*loop, kFewPasses, dynamic, few)) return fault;
  if (std::optional<Fault> fault = run_passes(*loop, kManyPasses, dynamic, many)) return fault;
  totals.calls += few.calls + many.calls;
  totals.compiles += few.compiles + many.compiles;
  totals.compiled_operators += many.compiled_ops;
  totals.declined_operators += many.fallback_ops;
  if (many.compile_work <= kMostGrowth * std::max(few.compile_work, kLittleWork)) return {};
  return Fault{"growth", c10::str("compiling ", kFewPasses, " passes takes ", few.compile_work, " units of work, and ",
                                  kManyPasses, " take ", many.compile_work)};
}

}  // namespace wick::fuzz
