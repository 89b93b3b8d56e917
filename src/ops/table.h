// The operators that wick records: for each, a shape rule and a lowering.
#pragma once

#include "graph/operator.h"

namespace wick::ops {

/// What depends on the release of LibTorch, and on its compiler.
struct EagerTraits {
  bool resizing_fuses = true;  // Whether its general kernel for linear resizing rounds a source position only once.
  int64_t nibble_block = 0;    // The columns that it packs together at four bits, or 0 if it packs them another way.
};

struct Table {
  EagerTraits traits;
  std::vector<Operator> operators;
  /// Operators whose own kernels only call other operators, so that the tracer can record those.
  std::vector<std::string> transparent;

  Operator& add(std::string name, ShapeRule shape, LowerRule lower = {}) {
    return operators.emplace_back(Operator{std::move(name), std::move(shape), std::move(lower)});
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
void add_masks(Table& table);
void add_indexing(Table& table);
void add_reductions(Table& table);
void add_norms(Table& table);
void add_pools(Table& table);
void add_upsampling(Table& table);
void add_products(Table& table);
void add_quantized(Table& table);
void add_attention(Table& table);
void add_convolutions(Table& table);
void add_recurrent(Table& table);

}  // namespace wick::ops
