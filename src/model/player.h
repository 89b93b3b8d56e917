// Runs bytecode from plans. The first call with a signature is rehearsed, which gives a graph. Later ones look up what
// came of that, and run its plan. Only what needs data, such as item() or nonzero(), runs by itself between two plans.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/rehearsal.h"

namespace wick::detail {

/// What a player must know of its model's weights during one call.
struct WeightFacts {
  SerialOf serial_of;
  absl::FunctionRef<bool(const at::Tensor&)> is_weight;
};

/// Any number of threads can use it.
class Player {
 public:
  Player(const Bytecode& code, Function& function) : code_(code), function_(function) {}

  /// The thread must not be traced.
  void run(Frame& frame, const WeightFacts& weights);
  /// Has LibTorch run each instruction.
  void interpret(Frame& frame, const WeightFacts& weights) const;
  /// Runs it only if it is one graph that writes no input. If not, or if that throws, nothing has changed.
  bool run_if_pure(Session& session, Frame& frame, const WeightFacts& weights);
  void forget();

 private:
  /// The segments that begin at one position.
  struct Entrance {
    std::vector<Ref> reads;
    absl::flat_hash_map<std::string, std::shared_ptr<const Segment>> segments;  // The player's mutex guards them.
  };
  struct Turn;

  std::shared_ptr<const Segment> play(Turn& turn);
  std::shared_ptr<const Segment> replay(Turn& turn, const Entrance& entrance);
  std::shared_ptr<const Segment> play_afresh(Turn& turn, std::span<const Ref> known_reads);
  Rehearsed rehearse_in_session(Turn& turn, std::span<const Ref> known_reads);
  const OpaqueCall* opaque_call_at(int32_t position, const Stack& operands);
  void remember(int32_t position, const Rehearsed& found, const std::shared_ptr<Segment>& segment);
  int32_t run_alone(int32_t position, Frame& frame, const Segment* before, const WeightFacts& weights);
  void report_fallbacks(const Segment& segment);
  Counter& report(const Cause& cause, const CallSite* site);

  const Bytecode& code_;
  Function& function_;
  Counter bytes_;  // Of all segments.
  absl::Mutex mutex_;
  absl::flat_hash_map<int32_t, std::shared_ptr<Entrance>> entrances_;
  absl::flat_hash_map<int32_t, std::unique_ptr<OpaqueCall>> opaque_calls_;  // Compiled code refers to them.
};

}  // namespace wick::detail
