#include <absl/base/no_destructor.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <array>
#include <cpptrace/cpptrace.hpp>
#include <cpptrace/utils.hpp>

#include "report/call_site.h"

namespace wick::detail {
namespace {

/// Code from the headers of wick, LibTorch or the standard library, compiled into the program.
bool is_from_header(const cpptrace::stacktrace_frame& frame, std::string_view function) {
  constexpr std::array kNamespaces{"at::", "c10::", "torch::", "wick::", "std::"};
  constexpr std::array kFolders{"/include/ATen/", "/include/c10/", "/include/torch/", "include/wick/", "/include/c++/"};
  if (frame.line.has_value()) {
    return std::ranges::any_of(kFolders, [&](const char* folder) { return absl::StrContains(frame.filename, folder); });
  }
  return std::ranges::any_of(kNamespaces, [&](const char* prefix) { return absl::StartsWith(function, prefix); });
}

std::string look_up(const CallSite& site) {
  cpptrace::raw_trace trace;
  for (const uintptr_t address : site.addresses) trace.frames.push_back(address - 1);  // Inside the call instruction.
  for (const cpptrace::stacktrace_frame& frame : trace.resolve()) {
    std::string function = cpptrace::prune_symbol(frame.symbol);
    if (is_from_header(frame, function)) continue;
    if (function == "operator()") function = "a lambda";
    std::string place = cpptrace::basename(frame.filename);
    if (frame.line.has_value()) {
      absl::StrAppend(&place, ":", frame.line.value());
    } else if (function.empty()) {
      absl::StrAppend(&place, "+0x", absl::Hex(frame.object_address));
    }
    return function.empty() ? place : absl::StrCat(place, " (", function, ")");
  }
  return "the compiled function";
}

}  // namespace

std::string describe(const CallSite& site) {
  static absl::NoDestructor<absl::Mutex> mutex;
  static absl::NoDestructor<absl::flat_hash_map<const CallSite*, std::string>> known;
  {
    const absl::MutexLock lock(&*mutex);
    if (const auto found = known->find(&site); found != known->end()) return found->second;
  }
  std::string text = look_up(site);  // Outside the lock, so that it holds up no thread whose site is known.
  const absl::MutexLock lock(&*mutex);
  return known->try_emplace(&site, std::move(text)).first->second;
}

}  // namespace wick::detail
