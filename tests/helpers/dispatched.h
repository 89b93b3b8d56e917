#pragma once

#include <ATen/record_function.h>

namespace wick::test {

/// How many operators the dispatcher sees meanwhile.
int operators_in(const auto& call) {
  static int count = 0;
  count = 0;
  const at::CallbackHandle counting = at::addThreadLocalCallback(at::RecordFunctionCallback(
      [](const at::RecordFunction&) -> std::unique_ptr<at::ObserverContext> { return ++count, nullptr; }));
  call();
  at::removeCallback(counting);
  return count;
}

}  // namespace wick::test
