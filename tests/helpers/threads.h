#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "helpers/compare.h"
#include "helpers/scopes.h"

namespace wick::test {

/// Whether several threads give the very bits that one gives. Only generated code promises that.
inline bool is_same_on_any_threads(const std::function<at::Tensor()>& compute) {
  const auto on = [&](int count) {
    const ScopedThreads threads(count);
    return compute();
  };
  const at::Tensor alone = on(1);
  return !generates_code() ||
         std::ranges::all_of(std::array{2, 3, 7}, [&](int count) { return on(count).equal(alone); });
}

}  // namespace wick::test
