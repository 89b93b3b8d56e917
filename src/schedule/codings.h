// Chooses the coding in which a product takes its right operand.
#pragma once

#include "ir/program.h"

namespace wick::schedule {

/// Where a product stands. Only one that is a step of its own can have its left operand encoded first.
enum class Role : uint8_t {
  OwnStep,
  OutputLayer,
  BesideWider,  // Another product of its left operand has thrice the columns, as beside grouped keys and values.
  InRecurrence,
  InAttention,
};

/// Of a graph's last product.
bool looks_like_output_layer(const ir::Product& last);

/// The fastest format that changes no operand's value. It has no panels yet.
ir::WeightFormat exact_format(const ir::Program& program, const ir::Product& product, Role role);
/// For frozen weights, a format that rounds as far as the program allows, if that gains anything.
std::optional<ir::WeightFormat> rounding_format(const ir::Program& program, const ir::Product& product, Role role);

}  // namespace wick::schedule
