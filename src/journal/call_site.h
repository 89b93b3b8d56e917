#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wick::detail {

/// The innermost return addresses outside wick and LibTorch. Equal sites are one object, which lives for good.
struct CallSite {
  std::vector<uintptr_t> addresses;
  std::string text{};  // In their place, for a line of Python.

  auto operator<=>(const CallSite&) const = default;
};

/// Where the program called from.
const CallSite* find_call_site();

/// Null if the text is empty.
const CallSite* call_site_named(const std::string& text);

/// Whether LibTorch has called wick from inside a kernel, and not from a method that the program called.
bool is_deep_in_libtorch();

/// Such as "sampler.cpp:41 (correlation_forward)". A site's first use reads debug information, which is slow.
std::string describe(const CallSite& site);

}  // namespace wick::detail
