#include "pt2/operators.h"

#include <torch/library.h>

TORCH_LIBRARY(exported, library) {
  library.def("twice(Tensor x) -> Tensor");
  library.def("accumulate(Tensor x, Tensor(a!) total) -> Tensor");
  library.impl("twice", c10::DispatchKey::CompositeExplicitAutograd,
               [](const at::Tensor& x) { return wick::test::twice_instead ? wick::test::twice_instead(x) : x.mul(2); });
  library.impl("accumulate", c10::DispatchKey::CompositeExplicitAutograd,
               [](const at::Tensor& x, const at::Tensor& total) {
                 total.add_(x);
                 return x.sub(1);
               });
}
