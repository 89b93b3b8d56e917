// Steps as they run: machine code, and formulas for its arguments. They are immutable, so threads share them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/callee.h"
#include "ir/product.h"
#include "symbolic/evaluator.h"
#include "target/tiles.h"

namespace wick::detail {

struct Address {
  enum class Base : uint8_t { Input, Output, Arena, Constant, Scratch, BlockSums, BlockWeights };
  Base base;
  int32_t index;
  Formula offset;
};

struct KernelStep {
  struct Symbol {
    Formula value;
    int32_t slot;  // If it is negative, a block gives the value instead.
  };

  std::string name;
  std::shared_ptr<const Code> code;
  std::vector<Address> pointers;
  std::vector<Symbol> symbols;
  Formula scratch_bytes;  // For each thread.
  Formula work;
};

struct Strided {
  Address address;
  std::vector<Formula> sizes;
  std::vector<Formula> strides;
};

struct ProductPart : ir::ProductOf<Strided> {
  const Tiles* tiles;
  std::optional<KernelStep> epilogue;
};

struct ProductStep {
  std::string name;
  std::vector<ProductPart> parts;
};

struct AttentionStep {
  std::string name;
  ProductPart scores;
  KernelStep softmax;
  ProductPart mix;
  bool is_causal;
};

struct RecurrenceStep {
  struct Round {
    ProductPart product;
    KernelStep kernel;
  };

  std::string name;
  std::vector<Round> rounds;
  Formula steps;
};

struct PackStep {
  Strided source;
  Coding stored;
  Address target;
  ir::WeightFormat format;
  Target machine;
};

struct EncodeStep {
  Strided source;
  Address target;
  ir::WeightFormat format;
  Target machine;
};

struct CheckStep {
  Address flag;
};

struct CallStep {
  std::string name;
  const Callee* callee;
  int32_t node;
  size_t operand_count;
  std::vector<std::pair<Dtype, Strided>> tensors{};  // The operands, and then the results.
  std::vector<Formula> numbers{};
};

struct Routine {
  using Step =
      std::variant<KernelStep, ProductStep, AttentionStep, RecurrenceStep, PackStep, EncodeStep, CheckStep, CallStep>;

  std::vector<Step> steps;
  Formula arena_bytes;
  bool may_stop = false;  // At a check, or at sums that must be finite.
};

/// Empty unless the step is a kernel.
inline std::string_view name_of(const Routine::Step& step) {
  const auto name = [](const auto& work) -> std::string_view {
    if constexpr (requires { work.name; }) return work.name;
    return {};
  };
  return std::visit(name, step);
}

/// How to compute one constant from frozen weights.
struct Recipe {
  Routine routine;
  int64_t bytes = 0;
  // Recipes make the same constant if they agree in these: all that is fixed about their steps, the values of their
  // other formulas, and the weights that their inputs are.
  std::vector<int64_t> text;
  std::vector<Formula> numbers;
  std::vector<int32_t> inputs;
};

}  // namespace wick::detail
