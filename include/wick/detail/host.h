// What the Python package tells the library. Nothing here is for direct use.
#pragma once

#include <wick/detail/export.h>

#include <string>

namespace wick::detail {

/// An interpreter that calls wick, and has one lock for all its threads.
struct Host {
  /// Releases that lock. Returns null if this thread does not hold it.
  void* (*unlock)();
  void (*relock)(void* state);
  /// Such as "model.py:41 (forward)". Empty on a thread that is not the interpreter's.
  std::string (*call_site)();
};

/// It must last for good.
WICK_API void set_host(const Host& host);

}  // namespace wick::detail
