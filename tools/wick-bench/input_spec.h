// The grammar of --input.
#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace wick_bench {

/// Both ends belong to it.
template <class T>
struct Range {
  T low;
  T high;
  T step = 1;  ///< Of a size.

  bool operator==(const Range&) const = default;
};

/// Integers for an integer or boolean tensor. A real one has a range or else is normally distributed.
using Values = std::variant<std::monostate, Range<int64_t>, Range<double>>;

struct TensorSpec {
  c10::ScalarType dtype;
  std::vector<size_t> dimensions;  ///< Positions in Inputs::sizes.
  Values values;
};

struct SavedSpec {
  std::filesystem::path path;
};

/// The last four are plain arguments: None, a bool, an int and a float.
using InputSpec = std::variant<TensorSpec, SavedSpec, std::nullopt_t, bool, int64_t, double>;

struct Inputs {
  std::vector<InputSpec> specs;
  std::vector<Range<int64_t>> sizes;  ///< Dimensions of one name share one.
};

Values default_values(c10::ScalarType dtype);
/// Throws UserError if the tensor could be too large.
void check_bytes(const TensorSpec& spec, const Inputs& inputs);

/// Throws UserError.
Inputs parse_inputs(const std::vector<std::string>& texts);

/// As the grammar spells it, or as LibTorch does if the grammar lacks it.
std::string name_of(c10::ScalarType dtype);

}  // namespace wick_bench
