#include <ATen/ops/rand.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <cstdlib>
#include <iostream>

int main() {
  const c10::InferenceMode inference;
  const auto gate = [](const at::Tensor& x) { return x.mul(x.sigmoid()).add(1); };
  const auto fast = wick::compile(gate);

  const at::Tensor x = at::rand({4, 33});
  const bool same = fast(x).allclose(gate(x));
  std::cout << fast.stats() << '\n';
  return same && fast.stats().graph_runs == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
