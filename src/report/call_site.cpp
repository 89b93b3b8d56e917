// Unwinding takes microseconds for each frame, which a break in a loop cannot afford. But a return address determines
// the size of its function's frame, and so where the next return address lies. Each thread remembers those places
// from its first unwinding, and afterwards follows them directly up the stack.
#include "report/call_site.h"

#include <absl/base/no_destructor.h>
#include <absl/container/node_hash_map.h>
#include <absl/strings/match.h>
#include <absl/synchronization/mutex.h>
#include <execinfo.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <map>
#include <string_view>

namespace wick::detail {
namespace {

constexpr size_t kMostAddresses = 12;
constexpr size_t kMostSites = 1 << 14;
constexpr size_t kMostSteps = 1 << 15;
constexpr uintptr_t kDeepestStack = 1 << 23;

using AddressRanges = std::vector<std::pair<uintptr_t, uintptr_t>>;

int note_if_library(dl_phdr_info* object, size_t /*size*/, void* ranges) {
  const std::string_view path = object->dlpi_name;
  const std::string_view file = path.substr(path.rfind('/') + 1);
  const auto is_named = [&](std::string_view prefix) { return absl::StartsWith(file, prefix); };
  if (std::ranges::none_of(std::array{"libwick.so", "libtorch.so", "libtorch_cpu.so", "libc10.so"}, is_named)) return 0;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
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

const CallSite* intern(const std::vector<uintptr_t>& addresses) {
  static absl::NoDestructor<absl::Mutex> mutex;
  static absl::NoDestructor<std::map<std::vector<uintptr_t>, CallSite>> sites;  // It survives std::bad_alloc.
  const absl::MutexLock lock(&*mutex);
  if (sites->size() >= kMostSites && !sites->contains(addresses)) return &(*sites)[{}];
  return &sites->try_emplace(addresses, CallSite{addresses}).first->second;
}

struct Frame {
  uintptr_t place;  // Of the return address, on x86-64.
  uintptr_t address;
};

struct Unwinding {
  uintptr_t base;
  uintptr_t limit;
  std::vector<Frame> frames{};
  std::vector<uintptr_t> addresses{};
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* context, void* state) {
  auto& unwinding = *static_cast<Unwinding*>(state);
  const Frame frame{_Unwind_GetCFA(context) - sizeof(void*), _Unwind_GetIP(context)};
  if (frame.place < unwinding.base) return _URC_NO_REASON;
  if (frame.place >= unwinding.limit || frame.address == 0) return _URC_END_OF_STACK;
  unwinding.frames.push_back(frame);
  if (!is_in_library(frame.address)) unwinding.addresses.push_back(frame.address);
  return unwinding.addresses.size() < kMostAddresses ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/// A trie of the stacks that one thread has unwound.
class KnownStacks {
 public:
  [[gnu::no_sanitize_address]] const CallSite* follow(uintptr_t base, uintptr_t limit) const {
    for (const Step* step = &first_; step->site == nullptr;) {
      if (step->offset == 0 || base + step->offset >= limit) return nullptr;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto next = steps_.find({step, *reinterpret_cast<const uintptr_t*>(base + step->offset)});
      if (next == steps_.end()) return nullptr;
      step = &next->second;
      if (step->site != nullptr && (step->offset == 0 || base + step->offset == limit)) return step->site;
    }
    return nullptr;
  }

  void remember(const Unwinding& unwinding, const CallSite* site) {
    if (steps_.size() > kMostSteps) steps_.clear();
    Step* step = &first_;
    for (const Frame& frame : unwinding.frames) {
      *step = {frame.place - unwinding.base};
      step = &steps_[{step, frame.address}];
    }
    *step = {site->addresses.size() == kMostAddresses ? 0 : unwinding.limit - unwinding.base, site};
  }

 private:
  struct Step {
    // From the base to the next return address. At the end, to the limit if that ended the stack.
    uintptr_t offset = 0;
    const CallSite* site = nullptr;
  };

  Step first_;
  absl::node_hash_map<std::pair<const Step*, uintptr_t>, Step> steps_;
};

}  // namespace

bool is_deep_in_libtorch() {
  std::array<void*, 7> frames{};  // Two of wick's, and up to three between the program and a pointer.
  backtrace(frames.data(), frames.size());
  return std::ranges::all_of(frames, [](void* frame) { return is_in_library(reinterpret_cast<uintptr_t>(frame)); });
}

[[gnu::noinline]] const CallSite* find_call_site(const void* stack_limit) {
  thread_local KnownStacks known;
  const auto base = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const auto limit = reinterpret_cast<uintptr_t>(stack_limit);
#ifdef __x86_64__
  const bool can_follow = limit > base && limit - base < kDeepestStack;
#else
  const bool can_follow = false;
#endif
  if (const CallSite* site = can_follow ? known.follow(base, limit) : nullptr) return site;
  Unwinding unwinding{base, can_follow ? limit : UINTPTR_MAX};
  _Unwind_Backtrace(visit_frame, &unwinding);
  const CallSite* site = intern(unwinding.addresses);
  if (can_follow && !unwinding.frames.empty()) known.remember(unwinding, site);
  return site;
}

}  // namespace wick::detail
