// A view as another dtype stays inside one graph.
#include "programs/reinterpret.h"

#include <ATen/ops/rand.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include "programs/check.h"

int main() {
  const c10::InferenceMode inference;
  const auto fast = wick::compile(programs::reinterpret, {.name = "reinterpret"});
  for (const at::ScalarType dtype : {at::kChar, at::kInt}) {
    for (const int64_t length : {3, 17, 67}) {
      const at::Tensor x = at::rand({1, length});
      programs::check(fast(x, dtype), programs::reinterpret(x, dtype));
    }
  }
  std::cout << fast.explain();
}
