// Single operators, as workloads for the sweep.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "catalog.h"

namespace wick::bench {

inline constexpr std::array<std::string_view, 10> kDtypes{"f32",   "f64",   "f16",   "bf16",  "int8",
                                                          "uint8", "int16", "int32", "int64", "bool"};

enum class Layout : uint8_t { Contiguous, Transposed };

/// The tensors that every operator chooses from.
struct Operands;

std::shared_ptr<const Operands> make_operands(std::string_view dtype, Layout layout);

std::vector<std::string_view> operator_names();

/// Null if eager has no such operator for the operands' dtype.
std::shared_ptr<const Workload> operator_workload(std::string_view name, const Operands& operands);

}  // namespace wick::bench
