// Sizes that come from item() become symbols, and an extension that knows nothing of wick runs between the graphs.
#include "programs/windows.h"

#include <ATen/ops/tensor.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <array>

#include "extension/correlation.h"
#include "programs/check.h"

namespace {

using programs::WindowedRefiner;

void run(const char* name, const WindowedRefiner& model) {
  const auto fast = wick::compile(model, {.name = name});
  for (const auto [height, width] : {std::array{10, 16}, {18, 23}, {14, 9}}) {
    const at::Tensor tokens = at::randn({2, height * width, WindowedRefiner::kChannels});
    const at::Tensor image_size = at::tensor({height, width}) * WindowedRefiner::kPatch;
    programs::check(fast(tokens, image_size), model(tokens, image_size));
  }
  std::cout << fast.explain();
}

}  // namespace

int main() {
  const c10::InferenceMode inference;
  run("with_function", WindowedRefiner(correlation_forward));
  run("with_operator", WindowedRefiner(correlation_operator));
}
