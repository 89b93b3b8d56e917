#pragma once

#include <string>
#include <string_view>

namespace wick::detail {

/// The innermost line of a Python traceback that is not PyTorch's own, such as "model.py:41 (forward)". It may be
/// empty.
std::string source_line_in(std::string_view traceback);

}  // namespace wick::detail
