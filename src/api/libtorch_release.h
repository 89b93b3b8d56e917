#pragma once

namespace wick::detail {

/// Throws Error unless the LibTorch in this process is the release that wick was built with.
void require_matching_libtorch();

}  // namespace wick::detail
