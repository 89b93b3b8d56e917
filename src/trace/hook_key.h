// The dispatch key that sends a thread's operators to wick. It sits above autograd and autocast.
#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

namespace wick::detail {

constexpr c10::DispatchKey kHookKey = c10::DispatchKey::DeferredInit;

inline bool is_hook_on() { return c10::impl::tls_local_dispatch_key_set().included_.has(kHookKey); }
inline void set_hook_on(bool is_on) { c10::impl::tls_set_dispatch_key_included(kHookKey, is_on); }

}  // namespace wick::detail
