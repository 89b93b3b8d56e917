#include "model/player.h"

#include <absl/cleanup/cleanup.h>
#include <wick/error.h>

#include "model/leaves.h"
#include "trace/eligibility.h"

namespace wick::detail {
namespace {

constexpr int64_t kMostSegmentBytes = 64 << 20;

void set_alias_sets(const Segment& segment, ops::Graph& graph) {
  if (!segment.has_writes) return;
  graph.alias_sets.assign(graph.inputs.size(), 0);
  for (const ops::Tensor& write : graph.writes) graph.alias_sets[write.home] = write.home + 1;
  for (const Segment::Overlap& overlap : segment.overlaps)
    graph.alias_sets[overlap.written] = graph.alias_sets[overlap.other] = segment.overlaps[0].written + 1;
}

void require_writable(const Instruction& instruction, const Frame& frame, const WeightFacts& weights) {
  for (const int32_t written : instruction.written) {
    map_leaves(frame[instruction.operands[written]], [&](const c10::IValue& leaf) {
      if (leaf.isTensor() && leaf.toTensor().defined() && weights.serial_of(leaf.toTensor()) != 0) {
        throw Error(c10::str(instruction.name(), " writes a weight through an alias that the model does not declare. ",
                             "Call run_decompositions() before saving it."));
      }
      return leaf;
    });
  }
}

}  // namespace

/// One call's way through one segment.
struct Player::Turn {
  [[nodiscard]] bool may_run(const Segment& segment, const Bytecode& code) const {
    return session == nullptr || (segment.end == code.end() && !segment.has_writes);
  }

  int32_t position;
  Frame& frame;
  const WeightFacts& weights;
  Session* session;  // Suspended. Only a run_if_pure() has one.
  CallLog calls{};
  bool has_stopped = false;
  std::optional<Misdeclared> misdeclared{};
};

Counter& Player::report(const Cause& cause, const CallSite* site) {
  Journal& journal = function_.journal();
  (cause.kind == EventKind::Break ? journal.counters.graph_breaks : journal.counters.fallback_ops).add();
  Counter& nanoseconds = journal.record(cause, site);
  if (function_.options().fullgraph) throw GraphBreakError("under fullgraph, " + journal.message(cause, site));
  return nanoseconds;
}

void Player::report_fallbacks(const Segment& segment) {
  for (const auto& [name, reason, site, nanoseconds] : segment.fallbacks) {
    if (reason == kWillThrow) continue;
    report({EventKind::Fallback, reason, kHintOfStep, name}, site).add(nanoseconds->take());
  }
}

const OpaqueCall* Player::opaque_call_at(int32_t position, const Stack& operands) {
  const absl::MutexLock lock(&mutex_);
  std::unique_ptr<OpaqueCall>& call = opaque_calls_[position];
  if (call == nullptr) call = std::make_unique<OpaqueCall>(code_.instructions[position], position, operands);
  return call.get();
}

Rehearsed Player::rehearse_in_session(Turn& turn, std::span<const Ref> known_reads) {
  Session* session = turn.session != nullptr ? turn.session : Session::begin(function_);
  session->resume();
  const absl::Cleanup stop = [&] { turn.session != nullptr ? session->suspend() : session->end(true); };
  const auto find_call = [&](int32_t position, const Stack& operands) { return opaque_call_at(position, operands); };
  return rehearse(*session, {code_, turn.position, turn.frame, known_reads, turn.weights.serial_of,
                             turn.weights.is_weight, find_call});
}

void Player::remember(int32_t position, const Rehearsed& found, const std::shared_ptr<Segment>& segment) {
  const std::string_view key = found.signature->key();
  const int64_t bytes = segment->bytes() + std::ssize(key);
  segment->shares.emplace_back(bytes_, bytes);
  segment->shares.emplace_back(function_.journal().counters.memory_bytes, bytes);
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<Entrance>& entrance = entrances_[position];
  if (entrance == nullptr || entrance->reads != found.reads)
    entrance = std::make_shared<Entrance>(Entrance{found.reads, {}});
  // Any one goes. Dropping the oldest would serve no call of a cycle that is too long.
  auto& segments = entrance->segments;
  for (int dropped = 0; dropped < 2 && bytes_.total() > kMostSegmentBytes && !segments.empty(); ++dropped)
    segments.erase(segments.begin());
  segments.insert_or_assign(std::string(key), segment);
}

std::shared_ptr<const Segment> Player::play_afresh(Turn& turn, std::span<const Ref> known_reads) {
  Rehearsed found = rehearse_in_session(turn, known_reads);
  const std::shared_ptr<Segment> segment = std::move(found.segment);
  if (turn.may_run(*segment, code_)) {
    const SegmentRun run(*segment, found.signature.value());
    segment->overlaps = run.find_overlaps();
    set_alias_sets(*segment, found.graph);
    GraphMemory memory = run.memory(turn.calls);
    memory.frozen_storages = found.frozen_storages;
    Lookup lookup;
    lookup.call = function_.journal().counters.calls.total();
    if (turn.has_stopped) {
      function_.executor().finish(found.graph, memory);
    } else if (segment->has_work) {
      if (function_.options().fullgraph) report_fallbacks(*segment);  // It throws before anything has run.
      function_.executor().run(found.graph, memory, lookup, &segment->shortcut);
      report_fallbacks(*segment);
    }
    run.assign(turn.frame);
  }
  if (!turn.has_stopped) remember(turn.position, found, segment);
  return segment;
}

std::shared_ptr<const Segment> Player::replay(Turn& turn, const Entrance& entrance) {
  const Signature signature(turn.frame, entrance.reads, turn.weights.serial_of);
  std::shared_ptr<const Segment> segment;
  {
    const absl::ReaderMutexLock lock(&mutex_);
    const auto found = entrance.segments.find(signature.key());
    if (found == entrance.segments.end()) return nullptr;
    segment = found->second;
  }
  if (!turn.may_run(*segment, code_)) return segment;
  if (segment->has_work && segment->shortcut.version.expired()) return nullptr;
  const SegmentRun run(*segment, signature);
  if (segment->has_writes && run.find_overlaps() != segment->overlaps) return nullptr;
  if (segment->has_work) {
    const Executor::Outcome outcome = function_.executor().rerun(segment->shortcut, run.memory(turn.calls));
    if (outcome != Executor::Outcome::Expired) report_fallbacks(*segment);
    turn.has_stopped = outcome == Executor::Outcome::Stopped;
    if (outcome != Executor::Outcome::Done) return nullptr;
  }
  run.assign(turn.frame);
  return segment;
}

std::shared_ptr<const Segment> Player::play(Turn& turn) {
  for (;;) {
    std::shared_ptr<const Entrance> entrance;
    {
      const absl::ReaderMutexLock lock(&mutex_);
      if (const auto found = entrances_.find(turn.position); found != entrances_.end()) entrance = found->second;
    }
    try {
      if (entrance == nullptr) return play_afresh(turn, {});
      const std::shared_ptr<const Segment> segment = replay(turn, *entrance);
      return segment != nullptr ? segment : play_afresh(turn, entrance->reads);
    } catch (const Misdeclared& found) {  // No write comes before such a call, so the graph can begin again without it.
      turn.has_stopped = false;
      turn.misdeclared = found;
      forget();
    }
  }
}

int32_t Player::run_alone(int32_t position, Frame& frame, const Segment* before, const WeightFacts& weights) {
  const Instruction& instruction = code_.instructions[position];
  require_writable(instruction, frame, weights);
  const char* reason = instruction.runs_alone ? "no graph can hold it" : before->reason;
  Counter* nanoseconds = nullptr;
  if (reason == nullptr && before->has_work) {
    report({EventKind::Break, "the model needs a value", "Work before and after is compiled separately.",
            instruction.name()},
           call_site_named(instruction.source));
  } else if (reason != nullptr && reason != kWillThrow && instruction.op) {
    nanoseconds = &report({EventKind::Fallback, reason, "LibTorch ran it, between two graphs.", instruction.name()},
                          call_site_named(instruction.source));
  }
  const Stopwatch stopwatch(nanoseconds);
  Stack scratch;
  return step(code_, position, frame, scratch);
}

void Player::run(Frame& frame, const WeightFacts& weights) {
  for (int32_t position = 0; position != code_.end();) {
    std::shared_ptr<const Segment> segment;
    if (!code_.instructions[position].runs_alone) {
      Turn turn{position, frame, weights, nullptr};
      segment = play(turn);
      position = segment->end;
      const Instruction* next = position != code_.end() ? &code_.instructions[position] : nullptr;
      if (turn.misdeclared && turn.misdeclared->instruction == next && next->written.empty()) {
        frame.retire(*next, turn.misdeclared->results);
        ++position;
        continue;
      }
    }
    if (segment == nullptr || segment->hands_over) position = run_alone(position, frame, segment.get(), weights);
  }
}

void Player::interpret(Frame& frame, const WeightFacts& weights) const {
  Stack scratch;
  for (int32_t position = 0; position != code_.end(); position = step(code_, position, frame, scratch))
    require_writable(code_.instructions[position], frame, weights);
}

bool Player::run_if_pure(Session& session, Frame& frame, const WeightFacts& weights) {
  session.suspend();
  const absl::Cleanup resume = [&] { session.resume(); };
  Turn turn{0, frame, weights, &session};
  try {
    const std::shared_ptr<const Segment> segment = play(turn);
    if (!turn.may_run(*segment, code_)) return false;
    const std::scoped_lock lock(session.mutex);
    session.tally.operators += std::max<int64_t>(segment->operators, 1);
    return true;
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {  // TorchScript will throw it again, and say where.
    return false;
  }
}

void Player::forget() {
  const absl::MutexLock lock(&mutex_);
  entrances_.clear();
}

}  // namespace wick::detail
