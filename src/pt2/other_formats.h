// What to tell someone who has given wick another file than a .pt2.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>

namespace wick::detail {

/// For a file that PyTorch's zip reader does not open.
std::string describe_unreadable(std::string_view bytes);
/// For one of PyTorch's archives that holds no exported program.
std::string describe_archive(const absl::flat_hash_set<std::string>& records);

}  // namespace wick::detail
