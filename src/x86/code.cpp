#include "x86/code.h"

#include <asmjit/x86.h>

#include <cstring>

#include "x86/kernel_emitter.h"

namespace wick::x86 {
namespace {

using asmjit::VirtMem::MemoryFlags;

/// Keeps the first error, since asmjit is built without exceptions in mind.
class FirstError : public asmjit::ErrorHandler {
 public:
  void handleError(asmjit::Error /*error*/, const char* text, asmjit::BaseEmitter* /*origin*/) override {
    if (message_.empty()) message_ = text;
  }

  void check(asmjit::Error error = asmjit::kErrorOk) const {
    if (!message_.empty()) throw std::runtime_error("asmjit: " + message_);
    if (error != asmjit::kErrorOk)
      throw std::runtime_error(std::string("asmjit: ") + asmjit::DebugUtils::errorAsString(error));
  }

 private:
  std::string message_;
};

}  // namespace

std::vector<uint8_t> assemble(const ir::Kernel& kernel, const AssembleOptions& options) {
  FirstError errors;
  asmjit::StringLogger logger;
  asmjit::CodeHolder code;
  errors.check(code.init(asmjit::Environment(asmjit::Arch::kX64, asmjit::SubArch::kUnknown, asmjit::Vendor::kUnknown,
                                             asmjit::Platform::kLinux, asmjit::PlatformABI::kGNU)));
  code.setErrorHandler(&errors);
  if (options.listing != nullptr) code.setLogger(&logger);

  asmjit::x86::Compiler compiler(&code);
  // Unchecked, an invalid instruction may be encoded as some other one. A failed compile is far better.
  compiler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateAssembler);
  if (options.validate) compiler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateIntermediate);
  emit_kernel(compiler, kernel, options.isa);
  errors.check();
  errors.check(compiler.finalize());

  if (options.listing != nullptr) options.listing->assign(logger.data(), logger.dataSize());
  const asmjit::CodeBuffer& text = code.textSection()->buffer();
  return {text.begin(), text.end()};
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
