#include "x86/code.h"

#include <asmjit/x86.h>

#include <cstring>

#include "x86/assembly.h"
#include "x86/kernel_emitter.h"

namespace wick::x86 {
namespace {

using asmjit::VirtMem::MemoryFlags;

}  // namespace

std::vector<uint8_t> assemble(const ir::Kernel& kernel, const AssembleOptions& options) {
  asmjit::StringLogger logger;
  Assembly assembly;
  if (options.listing != nullptr) assembly.code().setLogger(&logger);
  asmjit::x86::Compiler compiler(&assembly.code());
  // Unchecked, an invalid instruction may be encoded as some other one. A failed compile is far better.
  compiler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateAssembler);
  if (options.validate) compiler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateIntermediate);
  emit_kernel(compiler, kernel, options.isa);
  assembly.check();
  assembly.check(compiler.finalize());

  if (options.listing != nullptr) options.listing->assign(logger.data(), logger.dataSize());
  return assembly.bytes();
}

Code::Code(std::span<const uint8_t> bytes)
    : mapped_bytes_(asmjit::Support::alignUp(bytes.size(), asmjit::VirtMem::info().pageSize)) {
  if (asmjit::VirtMem::alloc(&pages_, mapped_bytes_, MemoryFlags::kAccessRW) != asmjit::kErrorOk)
    throw std::bad_alloc();
  std::memcpy(pages_, bytes.data(), bytes.size());
  if (asmjit::VirtMem::protect(pages_, mapped_bytes_, MemoryFlags::kAccessRX) != asmjit::kErrorOk) {
    asmjit::VirtMem::release(pages_, mapped_bytes_);
    throw std::runtime_error("the system denied executable memory");
  }
}

Code::~Code() { asmjit::VirtMem::release(pages_, mapped_bytes_); }

}  // namespace wick::x86
