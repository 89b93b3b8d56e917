#include "trial.h"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <deque>
#include <iostream>

#include "../helpers/guarded_allocator.h"
#include "comparison.h"

namespace wick::fuzz {
namespace {

using at::Tensor;

/// One call of a program, as eager ran it.
struct Rehearsal {
  Rehearsal(const Program& program, const Call& call) : script(Builder(program, call, eager).build()) {}

  Eager eager;
  Script script;
  std::map<Id, Tensor> weights;  // Those for wick.
};

/// Calls share a weight until one changes it, since eager starts each from the first values.
Tensors make_weights(std::deque<Rehearsal>& rehearsals) {
  Tensors all;
  std::map<uint64_t, Tensor> unchanged;
  for (Rehearsal& call : rehearsals) {
    for (const Input& input : call.script.inputs) {
      if (input.weight == 0) continue;
      Tensor& weight = unchanged[input.weight];
      if (!weight.defined()) weight = all.emplace_back(make_tensor(input));
      call.weights[input.value.id] = weight;
      if (call.eager.may_have_changed(input.value.id)) weight.reset();
    }
  }
  return all;
}

void execute(const Statement& statement, Frame& frame, Exceptions& caught) {
  const auto run = [&] { frame.name(statement, frame.evaluate(statement)); };
  try {
    statement.is_untraced ? eager(run) : run();
  } catch (const std::exception& error) {
    if (!statement.is_caught) throw;
    caught.push_back(type_of(error));
  }
  for (const Id id : statement.releases) frame.release(id);
}

using Body = std::function<Tensors(const Tensors&)>;

Outcome run_compiled(const Compiled<Body>& fast, const Rehearsal& call, Frame& frame) {
  const Script& script = call.script;
  Outcome outcome;
  Tensors arguments;
  for (const Input& input : script.inputs) {
    if (input.weight == 0) {
      frame.add(input);
      arguments.push_back(frame[input.value.id]);
    } else {
      frame.add(input.value.id, call.weights.at(input.value.id));
    }
    outcome.ids.push_back(input.value.id);
    outcome.tensors.push_back(frame[input.value.id]);
  }
  const Body body = [&](const Tensors& /*arguments*/) {
    for (const Statement& statement : script.statements) execute(statement, frame, outcome.exceptions);
    Tensors results;
    for (const Id id : script.results) results.push_back(frame[id]);
    frame.release_all();
    return results;
  };
  Tensors results;
  try {
    results = fast.run(body, arguments);
  } catch (const std::exception& error) {
    outcome.exceptions.push_back(type_of(error));
    outcome.message = std::string(error.what()).substr(0, std::string_view(error.what()).find('\n'));
    if (!script.throws || outcome.exceptions != call.eager.exceptions(script)) return outcome;
    for (const Id id : script.results) results.push_back(frame[id]);  // What the program still holds.
  }
  outcome.ids.insert(outcome.ids.end(), script.results.begin(), script.results.end());
  outcome.tensors.insert(outcome.tensors.end(), results.begin(), results.end());
  return outcome;
}

/// The threads, guard pages and grad mode that a program runs under.
class Setting {
 public:
  explicit Setting(const Program& program)
      : inference_(program.mode == Mode::Inference), grad_(program.mode == Mode::Grad) {
    const int threads = program.is_large ? 3 : 1;
    if (at::get_num_threads() != threads) at::set_num_threads(threads);
    test::guard_the_start(program.guards_the_start);
  }

 private:
  c10::InferenceMode inference_;
  c10::AutoGradMode grad_;
};

std::optional<Fault> failed_compile(const Compiled<Body>& fast) {
  if (fast.stats().reference_runs == 0) return {};
  const Report report = fast.explain();
  for (const Event& note : report.notes) {
    if (note.what.find("could not be compiled") != std::string::npos) return Fault{"not compiled", note.what};
  }
  return {};
}

class SilentWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

}  // namespace

void prepare_libtorch() {
  static SilentWarnings silent;
  c10::WarningUtils::set_warning_handler(&silent);
  set_log_handler([](LogLevel level, std::string_view message) {
    if (level == LogLevel::Info) std::cerr << message << '\n';  // What WICK_LOG asks for.
  });
  test::install_guarded_allocator();
}

std::optional<Fault> run_trial(const Program& program, Totals& totals) {
  const Setting setting(program);
  std::deque<Rehearsal> rehearsals;
  for (const Call& call : program.calls) rehearsals.emplace_back(program, call);
  const auto fast = compile(Body(), {.dynamic = program.is_always_dynamic ? Dynamic::Always : Dynamic::Auto,
                                     .recompile_limit = 64,
                                     .freeze_weights = program.freezes_weights,
                                     .weights = make_weights(rehearsals)});
  for (const Rehearsal& call : rehearsals) {
    Frame frame;
    const Outcome outcome = run_compiled(fast, call, frame);
    if (std::optional<Fault> fault = compare(call.script, outcome, frame, call.eager, totals)) return fault;
  }
  const Stats stats = fast.stats();
  totals.calls += stats.calls;
  totals.compiles += stats.compiles;
  totals.compiled_operators += stats.compiled_ops;
  totals.declined_operators += stats.fallback_ops;
  return failed_compile(fast);
}

std::vector<Script> scripts_of(const Program& program) {
  const Setting setting(program);
  std::vector<Script> scripts;
  scripts.reserve(program.calls.size());
  for (const Call& call : program.calls) scripts.push_back(Rehearsal(program, call).script);
  return scripts;
}

}  // namespace wick::fuzz
