#pragma once

namespace wick::detail {

/// Tells the operators' rules, which know nothing of LibTorch, how the one in this process behaves.
void learn_eager_traits();

}  // namespace wick::detail
