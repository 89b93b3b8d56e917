#pragma once

#include <asmjit/core.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace wick::x86 {

/// Machine code while it is written. It keeps the first error, since asmjit is built without exceptions in mind.
class Assembly : asmjit::ErrorHandler {
 public:
  Assembly() {
    check(code_.init(asmjit::Environment(asmjit::Arch::kX64, asmjit::SubArch::kUnknown, asmjit::Vendor::kUnknown,
                                         asmjit::Platform::kLinux, asmjit::PlatformABI::kGNU)));
    code_.setErrorHandler(this);
  }

  asmjit::CodeHolder& code() { return code_; }

  /// Throws std::runtime_error if this or anything before has failed.
  void check(asmjit::Error error = asmjit::kErrorOk) const {
    if (!message_.empty()) throw std::runtime_error("asmjit: " + message_);
    if (error != asmjit::kErrorOk)
      throw std::runtime_error(std::string("asmjit: ") + asmjit::DebugUtils::errorAsString(error));
  }

  [[nodiscard]] std::vector<uint8_t> bytes() const {
    check();
    const asmjit::CodeBuffer& text = code_.textSection()->buffer();
    return {text.begin(), text.end()};
  }

 private:
  void handleError(asmjit::Error /*error*/, const char* text, asmjit::BaseEmitter* /*origin*/) override {
    if (message_.empty()) message_ = text;
  }

  asmjit::CodeHolder code_;
  std::string message_;
};

}  // namespace wick::x86
