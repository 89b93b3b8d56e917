#pragma once

#include <memory>

#include "arguments.h"
#include "tensor_protocol.h"

namespace server {

/// A .pt2 or a TorchScript file. Any thread may use it.
class SavedModel {
 public:
  static std::unique_ptr<SavedModel> open(const Arguments& args);

  SavedModel() = default;
  SavedModel(const SavedModel&) = delete;
  SavedModel& operator=(const SavedModel&) = delete;
  virtual ~SavedModel() = default;

  [[nodiscard]] virtual c10::IValue run(const Call& call) const = 0;
  [[nodiscard]] virtual std::optional<wick::Stats> stats() const = 0;

  std::vector<wick::Declaration> inputs;
  std::vector<wick::Declaration> outputs;  ///< TorchScript declares none.
  /// The most that the first dimension of all its tensors may be, or 0 if they do not vary together.
  int64_t most_rows = INT64_MAX;
};

}  // namespace server
