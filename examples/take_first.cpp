// However a row is chosen, one kernel reads that row alone.
#include "programs/take_first.h"

#include <ATen/ops/rand.h>
#include <ATen/ops/zeros.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include "programs/check.h"

namespace {

void run(const char* name, const auto& take, const auto&... entry) {
  const auto fast = wick::compile(take, {.name = name});
  for (const int64_t rows : {32, 20, 45}) {
    const at::Tensor x = at::rand({programs::kGroups, 1, rows, programs::kRowLength});
    programs::check(fast(x, entry...), take(x, entry...));
  }
  std::cout << fast.explain();
}

}  // namespace

int main() {
  const c10::InferenceMode inference;
  run("by_select", programs::take_first_by_select);
  run("by_slices", programs::take_first_by_slices);
  run("by_int32", programs::take_by_tensor, at::zeros({1}, at::kInt));
  run("by_int64", programs::take_by_tensor, at::zeros({1}, at::kLong));
}
