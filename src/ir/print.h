// The IR as text, for WICK_LOG.
#pragma once

#include <string>

#include "ir/kernel.h"
#include "ir/program.h"

namespace wick::ir {

/// Kernels that print the same are the same, so the text is also the key of the kernel cache.
std::string to_string(const Kernel& kernel);
std::string to_string(const Program& program);

/// Such as "b3 f32[4, s0] strides [s0, 1]".
std::string to_string(const View& view);
std::string to_string(const Product& product);
std::string to_string(const Invocation& call);
/// Such as "input 2".
std::string to_string(Buffer::Kind kind, int32_t source);

}  // namespace wick::ir
