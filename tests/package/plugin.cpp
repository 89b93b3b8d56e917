// A plug-in that links wick, for a host that links neither it nor LibTorch.
#include <ATen/ops/rand.h>
#include <wick/wick.h>

extern "C" bool run_plugin() {
  const auto layer = [](const at::Tensor& x) { return x.mm(x).tanh().renorm(2, 0, 1); };
  const auto fast = wick::compile(layer);
  const at::Tensor x = at::rand({9, 9});
  return fast(x).allclose(layer(x)) && fast.stats().compiles == 1 && fast.explain().fallbacks.size() == 1;
}
