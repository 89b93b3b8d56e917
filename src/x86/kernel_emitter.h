#pragma once

#include <asmjit/x86.h>

#include "ir/kernel.h"
#include "x86/isa.h"

namespace wick::x86 {

/// Emits a kernel as the function void(const int64_t* arguments).
void emit_kernel(asmjit::x86::Compiler& cc, const ir::Kernel& kernel, Isa isa);

}  // namespace wick::x86
