// The dispatch hook: kernels on DispatchKey::DeferredInit, which sits above autograd and autocast.
#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

namespace wick::detail {

constexpr c10::DispatchKey kHookKey = c10::DispatchKey::DeferredInit;

/// Registers the kernels on first use. False if another library has the key.
bool install_hook();

inline bool is_hook_on() { return c10::impl::tls_local_dispatch_key_set().included_.has(kHookKey); }
inline void set_hook_on(bool is_on) { c10::impl::tls_set_dispatch_key_included(kHookKey, is_on); }

}  // namespace wick::detail
