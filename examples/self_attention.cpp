// Shapes built at run time stay inside one graph, which serves every batch and length.
#include "programs/self_attention.h"

#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <array>

#include "programs/check.h"

namespace {

constexpr int64_t kHidden = 768;
constexpr int64_t kHeads = 12;

void run(const char* name, const auto& attention) {
  const auto fast = wick::compile(attention, {.name = name});
  for (const auto [batch, length] : {std::array{2, 16}, {3, 23}, {4, 9}}) {
    const at::Tensor x = at::randn({batch, length, kHidden});
    programs::check(fast(x), attention(x));
  }
  std::cout << fast.explain();
}

}  // namespace

int main() {
  const c10::InferenceMode inference;
  run("bert_attention", programs::BertAttention(kHidden, kHeads));
  run("einsum_attention", programs::EinsumAttention(kHidden, kHeads));
}
