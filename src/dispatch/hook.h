#pragma once

namespace wick::detail {

/// Registers wick's kernels on first use. False if another library has their key.
bool install_hook();

}  // namespace wick::detail
