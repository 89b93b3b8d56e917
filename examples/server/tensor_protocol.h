// Tensors as JSON: nested arrays of numbers.
#pragma once

#include <wick/load.h>

#include <span>

namespace server {

/// The arguments of one call. They are in the order of the model's inputs.
struct Call {
  std::vector<std::string> names;
  std::vector<c10::IValue> values;
};

/// Each tensor and number in a result, by its path.
using Outputs = std::vector<std::pair<std::string, c10::IValue>>;

/// Throws BadRequest. A declared input that has no dtype gets one from its numbers.
Call parse_call(std::string_view body, std::span<const wick::Declaration> inputs);
Outputs flatten_outputs(const c10::IValue& result);
/// Throws BadRequest if they are too large.
std::string outputs_json(const Outputs& outputs);
std::string description_json(std::span<const wick::Declaration> inputs, std::span<const wick::Declaration> outputs);

}  // namespace server
