#include <absl/base/no_destructor.h>
#include <absl/container/flat_hash_map.h>
#include <absl/debugging/internal/demangle.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/synchronization/mutex.h>
#include <backtrace.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "journal/call_site.h"

namespace wick::detail {
namespace {

/// The strings belong to libbacktrace. Without debug information there is no file, and the line is 0.
struct SourceFrame {
  const char* file = nullptr;
  int line = 0;
  const char* symbol = nullptr;
};

void ignore_error(void* /*data*/, const char* /*message*/, int /*code*/) {}

int note_frame(void* frames, uintptr_t /*address*/, const char* file, int line, const char* symbol) {
  static_cast<std::vector<SourceFrame>*>(frames)->push_back({file, line, symbol});
  return 0;
}

void note_symbol(void* frame, uintptr_t /*address*/, const char* symbol, uintptr_t /*start*/, uintptr_t /*size*/) {
  static_cast<SourceFrame*>(frame)->symbol = symbol;
}

int note_loads(dl_phdr_info* object, size_t /*size*/, void* loads) {
  *static_cast<uint64_t*>(loads) = object->dlpi_adds;
  return 1;
}

/// The function at an address, after those that were inlined there.
std::vector<SourceFrame> source_frames_at(uintptr_t address, const Dl_info& object) {
  static absl::NoDestructor<absl::Mutex> mutex;
  static backtrace_state* state = nullptr;
  static uint64_t known_loads = 0;
  static absl::NoDestructor<std::set<std::pair<std::string, void*>>> objects;
  uint64_t loads = 0;
  dl_iterate_phdr(note_loads, &loads);
  const absl::MutexLock lock(&*mutex);
  // A state knows only the libraries that were loaded before it, and cannot be freed.
  const bool is_new = objects->emplace(object.dli_fname, object.dli_fbase).second;
  if (state == nullptr || (is_new && loads > known_loads)) {
    state = backtrace_create_state(nullptr, /*threaded=*/0, ignore_error, nullptr);
    known_loads = loads;
  }
  std::vector<SourceFrame> frames;
  if (state == nullptr) return frames;
  backtrace_pcinfo(state, address, note_frame, ignore_error, &frames);
  if (frames.empty()) frames.emplace_back();
  if (frames.back().symbol == nullptr) backtrace_syminfo(state, address, note_symbol, ignore_error, &frames.back());
  return frames;
}

/// A function's name without its parameters and template arguments.
std::string short_name(const char* symbol) {
  if (symbol == nullptr) return "";
  std::array<char, 1024> demangled{};
  if (absl::debugging_internal::Demangle(symbol, demangled.data(), demangled.size())) {
    return absl::StrReplaceAll(demangled.data(),
                               {{"()<>()", "()"}, {"()()", "()"}, {"()", ""}, {"<>", ""}, {"[abi:cxx11]", ""}});
  }
  const std::string_view name = symbol;
  return std::string(name.substr(0, name.find('<')));
}

/// GCC and Clang name a lambda's class in these ways, if they name it at all.
bool is_lambda(std::string_view function) {
  return function == "operator()" || (function.ends_with("::operator()") &&
                                      (absl::StrContains(function, "{lambda") || absl::StrContains(function, "$_")));
}

/// Code from the headers of wick, LibTorch or the standard library, compiled into the program.
bool is_from_header(const SourceFrame& frame, std::string_view function) {
  constexpr std::array kNamespaces{"at::", "c10::", "torch::", "wick::", "std::"};
  constexpr std::array kFolders{"/include/ATen/", "/include/c10/", "/include/torch/", "include/wick/", "/include/c++/"};
  if (frame.file != nullptr) {
    return std::ranges::any_of(kFolders, [&](const char* folder) { return absl::StrContains(frame.file, folder); });
  }
  return std::ranges::any_of(kNamespaces, [&](const char* prefix) { return absl::StartsWith(function, prefix); });
}

std::string look_up(const CallSite& site) {
  for (const uintptr_t return_address : site.addresses) {
    const uintptr_t address = return_address - 1;  // Inside the call instruction.
    Dl_info object{};
    void* map = nullptr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (dladdr1(reinterpret_cast<void*>(address), &object, &map, RTLD_DL_LINKMAP) == 0) continue;  // It was unloaded.
    for (const SourceFrame& frame : source_frames_at(address, object)) {
      const std::string function = short_name(frame.symbol);
      if (is_from_header(frame, function)) continue;
      const std::string_view path = frame.file != nullptr ? frame.file : object.dli_fname;
      std::string place(path.substr(path.rfind('/') + 1));
      if (frame.file != nullptr) {
        absl::StrAppend(&place, ":", frame.line);
      } else if (function.empty()) {
        absl::StrAppend(&place, "+0x", absl::Hex(address - static_cast<link_map*>(map)->l_addr));
      }
      return function.empty() ? place : absl::StrCat(place, " (", is_lambda(function) ? "a lambda" : function, ")");
    }
  }
  return "the compiled function";
}

}  // namespace

std::string describe(const CallSite& site) {
  if (!site.text.empty()) return site.text;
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
