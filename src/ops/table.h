// The operators that wick records: for each, a shape rule and a lowering.
#pragma once

#include "graph/operator.h"
#include "ir/scalar_functions.h"

namespace wick::ops {

/// A function of reals that LibTorch computes one element at a time. A kernel calls the same code.
struct ScalarKernel {
  enum class Form : uint8_t {
    Unary,
    UnaryWithHalves,
    Binary,
    BinaryOfReals,  // Integers are not converted, and halves are accepted.
    OfOrder,        // An integer comes before the tensor. It is the second operand of the lanes.
  };

  const char* name;
  Form form;
  ir::LaneFunction f32;
  ir::LaneFunction f64;
};

/// Where equal elements end up in a sort that need not be stable.
enum class SortTies : uint8_t { Stable, Standard /* as std::sort leaves them */, Unknown };

/// What depends on the release of LibTorch, and on its compiler.
struct EagerTraits {
  bool resizing_fuses = true;  // Whether its general kernel for linear resizing rounds a source position only once.
  int64_t nibble_block = 0;    // The columns that it packs together at four bits, or 0 if it packs them another way.
  SortTies sort_ties = SortTies::Standard;
  std::span<const ScalarKernel> scalar_kernels{};
};

struct Table {
  EagerTraits traits;
  std::vector<Operator> operators;
  /// Operators whose own kernels only call other operators, so that the tracer can record those.
  std::vector<std::string> transparent;

  Operator& add(std::string name, ShapeRule shape, LowerRule lower = {}) {
    return operators.emplace_back(Operator{std::move(name), std::move(shape), std::move(lower)});
  }
  void see_through(std::initializer_list<const char*> names) {
    transparent.insert(transparent.end(), names.begin(), names.end());
  }
};

Table make_table(EagerTraits traits = {});

// The families.
void add_views(Table& table);
void add_copies(Table& table);
void add_padding(Table& table);
void add_factories(Table& table);
void add_arithmetic(Table& table);
void add_functions(Table& table);
void add_activations(Table& table);
void add_special_functions(Table& table);
void add_masks(Table& table);
void add_indexing(Table& table);
void add_scatters(Table& table);
void add_bags(Table& table);
void add_ordering(Table& table);
void add_searches(Table& table);
void add_reductions(Table& table);
void add_scans(Table& table);
void add_losses(Table& table);
void add_norms(Table& table);
void add_pools(Table& table);
void add_adaptive_pools(Table& table);
void add_patches(Table& table);
void add_upsampling(Table& table);
void add_antialiasing(Table& table);
void add_grid_sampling(Table& table);
void add_products(Table& table);
void add_small_products(Table& table);
void add_quantized(Table& table);
void add_attention(Table& table);
void add_convolutions(Table& table);
void add_recurrent(Table& table);

}  // namespace wick::ops
