// wick derives from LibTorch's classes and inlines their methods, which any release may change.
#include "api/libtorch_release.h"

#include <absl/strings/str_cat.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#include <torch/version.h>
#include <wick/error.h>

#include <optional>
#include <string>

#include "journal/log.h"

namespace wick::detail {
namespace {

std::optional<std::string> find_mismatch() {
  const uint64_t version = aoti_torch_abi_version();
  const auto byte = [&](int place) { return version >> (56 - 8 * place) & 0xff; };
  if (byte(0) == TORCH_VERSION_MAJOR && byte(1) == TORCH_VERSION_MINOR && byte(2) == TORCH_VERSION_PATCH) return {};
  return absl::StrCat("this wick was built for LibTorch " TORCH_VERSION ", but the program has loaded LibTorch ",
                      byte(0), ".", byte(1), ".", byte(2),
                      ". Build wick with that release, or correct the program's rpath or LD_LIBRARY_PATH.");
}

/// Loading cannot fail without ending the host, so this only tells. The refusal comes from wick::compile.
[[gnu::constructor]] void warn_at_load() {
  if (const auto mismatch = find_mismatch()) log(LogLevel::Warning, *mismatch);
}

}  // namespace

void require_matching_libtorch() {
  if (const auto mismatch = find_mismatch()) throw Error(*mismatch);
}

}  // namespace wick::detail
