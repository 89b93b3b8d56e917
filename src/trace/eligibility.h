// What keeps a call from being recorded, whatever the operator. Each check returns null, or the reason.
#pragma once

#include <c10/core/GradMode.h>
#include <c10/core/TensorImpl.h>

#include "graph/operator.h"
#include "target/float_mode.h"

namespace wick::detail {

// These are told apart by address, which only an array keeps the same in every file.
// NOLINTBEGIN(modernize-avoid-c-arrays)
inline constexpr char kNeedsAutograd[] = "grad mode is on and an operand requires grad";

/// For an operator that writes nothing and is better run than recorded. It counts as no fallback.
inline constexpr char kRunsAtOnce[] = "it runs at once";
/// For one that eager is about to refuse. That is no fallback either.
inline constexpr char kWillThrow[] = "it will throw";
/// For one that can be recorded as soon as its operands have data.
inline constexpr char kNeedsData[] = "it may throw";
// NOLINTEND(modernize-avoid-c-arrays)

/// The thread's modes.
inline const char* check_modes(FloatMode float_mode = current_float_mode()) {
  using c10::DispatchKey;
  constexpr c10::DispatchKeySet kUsual(
      {DispatchKey::BackendSelect, DispatchKey::ADInplaceOrView, DispatchKey::DeferredInit});
  const c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  if (!keys.excluded_.has(DispatchKey::AutocastCPU)) return "autocast is on";
  if (float_mode == FloatMode::Other) return "the thread has an unusual floating-point mode";
  return (keys.included_ | kUsual) == kUsual ? nullptr : "another tracer or mode is on";
}

const char* check_autograd(const c10::TensorImpl& tensor);

inline const char* check_operand(const c10::TensorImpl& tensor) {
  using c10::DispatchKey;
  constexpr c10::DispatchKeySet kOrdinary(
      {DispatchKey::CPU, DispatchKey::AutocastCPU, DispatchKey::ADInplaceOrView, DispatchKey::AutogradCPU});
  if ((tensor.key_set() | kOrdinary) != kOrdinary) return "a tensor is not a plain strided one on the CPU";
  return tensor.key_set().has(DispatchKey::ADInplaceOrView) ? check_autograd(tensor) : nullptr;
}

/// An operand that is not on the tape.
const char* check_input(const c10::TensorImpl& tensor);

/// An operator that leaves memory unwritten, or writes by an index.
const char* check_determinism(const ops::Operator& op);

/// A result, which eager would allocate now.
const char* check_allocation(int64_t bytes);

}  // namespace wick::detail
