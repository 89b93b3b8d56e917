#pragma once

#include <variant>

#include "runtime/arena.h"
#include "runtime/graph_memory.h"
#include "runtime/kernel_cache.h"
#include "schedule/schedule.h"
#include "symbolic/evaluator.h"

namespace wick::detail {

/// A compiled graph: machine code and matrix products in order, with formulas for their arguments. It is immutable,
/// so any number of threads can run it.
class Plan {
 public:
  Plan(const ir::Program& program, const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels);

  /// `values` are the evaluator's. Returns false if a data check failed, and then has not written to any input.
  bool run(const GraphMemory& memory, const int64_t* values, ArenaPool& arenas, Counter& launches) const;

  [[nodiscard]] std::vector<std::string> kernel_names() const;

 private:
  struct Address {
    enum class Base : uint8_t { Input, Output, Arena, Scratch };
    Base base;
    int32_t index;
    Formula offset;
  };
  struct KernelStep {
    std::string name;
    std::shared_ptr<const x86::Code> code;
    std::vector<Address> pointers;
    std::vector<Formula> symbols;
    Formula work;
  };
  struct Matrices {
    Address address;
    std::array<Formula, 3> sizes;
    std::array<Formula, 3> strides;
  };
  struct ProductStep {
    Matrices target, left, right;
  };
  struct CheckStep {
    Address flag;
  };
  class Builder;
  class Run;

  std::vector<std::variant<KernelStep, ProductStep, CheckStep>> steps_;
  Formula arena_bytes_;
  Formula scratch_bytes_;  // For each thread.
};

}  // namespace wick::detail
