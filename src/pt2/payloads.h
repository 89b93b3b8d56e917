#pragma once

#include <ATen/core/Tensor.h>
#include <absl/container/flat_hash_map.h>

#include "pt2/archive.h"
#include "pt2/json.h"

namespace wick::detail {

/// The weights or the constants of an archive. Those that share a record share a storage.
class Payloads {
 public:
  /// `kind` is "weights" or "constants".
  Payloads(Archive& archive, const std::string& kind);

  /// Throws Error unless it is a plain tensor that lies inside its record.
  at::Tensor read(std::string_view name);

 private:
  static JsonDocument read_table(Archive& archive, const std::string& folder, const std::string& name);

  Archive& archive_;
  std::string folder_;
  std::string table_name_;
  JsonDocument table_;
  absl::flat_hash_map<std::string_view, Json> entries_;
  absl::flat_hash_map<std::string_view, c10::Storage> storages_;
};

/// Of any JSON record.
constexpr size_t kMostJsonBytes = 256 << 20;
/// Of any tensor that the file declares.
constexpr size_t kMostDimensions = 64;

}  // namespace wick::detail
