#include "journal/call_site.h"

#include <absl/base/no_destructor.h>
#include <absl/strings/match.h>
#include <absl/synchronization/mutex.h>
#include <execinfo.h>
#include <link.h>
#ifdef __x86_64__
#include <libunwind.h>
#endif

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "journal/host.h"

namespace wick::detail {
namespace {

constexpr size_t kMostFrames = 128;
constexpr size_t kMostAddresses = 12;
constexpr size_t kMostSites = 1 << 14;

using AddressRanges = std::vector<std::pair<uintptr_t, uintptr_t>>;

int note_if_library(dl_phdr_info* object, size_t /*size*/, void* ranges) {
  const std::string_view path = object->dlpi_name;
  const std::string_view file = path.substr(path.rfind('/') + 1);
  const auto is_named = [&](std::string_view prefix) { return absl::StartsWith(file, prefix); };
  if (std::ranges::none_of(std::array{"libwick.so", "libtorch.so", "libtorch_cpu.so", "libc10.so"}, is_named)) return 0;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    if (object->dlpi_phdr[i].p_type != PT_LOAD || (object->dlpi_phdr[i].p_flags & PF_X) == 0) continue;
    const uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
    static_cast<AddressRanges*>(ranges)->emplace_back(start, start + object->dlpi_phdr[i].p_memsz);
  }
  return 0;
}

bool is_in_library(uintptr_t address) {
  static const absl::NoDestructor<AddressRanges> ranges([] {
    AddressRanges found;
    dl_iterate_phdr(note_if_library, &found);
    return found;
  }());
  return std::ranges::any_of(*ranges,
                             [&](const auto& range) { return address >= range.first && address < range.second; });
}

const CallSite* intern(const CallSite& site) {
  static absl::NoDestructor<absl::Mutex> mutex;
  static absl::NoDestructor<std::set<CallSite>> sites;  // It survives std::bad_alloc.
  const absl::MutexLock lock(&*mutex);
  return &*sites->insert(sites->size() < kMostSites || sites->contains(site) ? site : CallSite()).first;
}

}  // namespace

bool is_deep_in_libtorch() {
  std::array<void*, 7> frames{};  // Two of wick's, and up to three between the program and a pointer.
  backtrace(frames.data(), frames.size());
  return std::ranges::all_of(frames, [](void* frame) { return is_in_library(reinterpret_cast<uintptr_t>(frame)); });
}

const CallSite* call_site_named(const std::string& text) { return text.empty() ? nullptr : intern({{}, text}); }

const CallSite* find_call_site() {
  const Host* host = the_host.load(std::memory_order_acquire);
  if (const CallSite* site = host != nullptr ? call_site_named(host->call_site()) : nullptr) return site;
  std::array<void*, kMostFrames> frames;
#ifdef __x86_64__
  const int count = unw_backtrace(frames.data(), frames.size());  // It caches each frame's layout, unlike glibc's.
#else
  const int count = backtrace(frames.data(), frames.size());
#endif
  std::vector<uintptr_t> addresses;
  addresses.reserve(kMostAddresses);
  for (int i = 0; i < count && addresses.size() < kMostAddresses; ++i) {
    const auto address = reinterpret_cast<uintptr_t>(frames[i]);
    if (!is_in_library(address)) addresses.push_back(address);
  }
  return intern({std::move(addresses)});
}

}  // namespace wick::detail
