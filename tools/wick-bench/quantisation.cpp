#include "quantisation.h"

#include <ATen/record_function.h>
#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace wick_bench {
namespace {

thread_local bool has_quantised = false;  // The observer must be a plain function.

std::unique_ptr<at::ObserverContext> observe(const at::RecordFunction& call) {
  constexpr std::array kPrefixes{"quantized::", "quantized_decomposed::quantize", "aten::quantize_per",
                                 "aten::fake_quantize", "aten::_int_mm"};
  const std::string_view name = call.name();
  has_quantised |= !name.ends_with("_fp16") &&
                   std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
  return nullptr;
}

}  // namespace

bool quantises_activations(const std::function<void()>& call) {
  has_quantised = false;
  const at::CallbackHandle handle = at::addThreadLocalCallback(at::RecordFunctionCallback(observe));
  const absl::Cleanup remove = [&] { at::removeCallback(handle); };
  call();
  return has_quantised;
}

}  // namespace wick_bench
