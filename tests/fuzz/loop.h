// A short random program as the body of a loop. What each pass computes becomes an input of the next.
#pragma once

#include "findings.h"
#include "interpreter.h"
#include "program.h"

namespace wick::fuzz {

/// The first few steps of a program, with one call on small tensors.
Program shortened(Program program);

/// It must be made and run under InferenceMode.
class Loop {
 public:
  /// None unless the program consists of operators alone, and can be repeated so often without throwing.
  static std::optional<Loop> of(const Program& program, int64_t passes);

  /// New tensors on each call.
  [[nodiscard]] Tensors arguments() const;
  [[nodiscard]] at::Tensor run(const Tensors& arguments, int64_t passes) const;
  /// Whether it never changes a value, so that any number of passes must give exactly eager's result.
  [[nodiscard]] bool only_moves_data() const;

 private:
  Loop(Script script, Id result, Id carried) : script_(std::move(script)), result_(result), carried_(carried) {}

  Script script_;
  Id result_;
  Id carried_;  // The input that the result replaces.
};

/// Checks that the loop compiles, and that ten times the passes take at most fifteen times the work.
std::optional<Fault> run_loop_trial(const Program& program, Totals& totals);

}  // namespace wick::fuzz
