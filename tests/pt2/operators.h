// The custom operators of tests/pt2/programs.py, as a server would register them.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

namespace wick::test {

/// If it is set, exported::twice calls it in place of doubling.
inline std::function<at::Tensor(const at::Tensor&)> twice_instead;

}  // namespace wick::test
