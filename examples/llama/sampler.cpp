#include "sampler.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace llama {

int64_t Sampler::operator()(const at::Tensor& logits) {
  const auto [best, tokens] = logits.topk(std::min(top_k_, logits.numel()));
  const at::Tensor wide = best.to(at::kDouble);
  if (!std::isfinite(wide[0].item<double>())) throw std::runtime_error("the model's logits are not finite");
  if (temperature_ == 0) return tokens[0].item<int64_t>();
  const at::Tensor weights = wide.sub(wide[0]).div(temperature_).exp();
  const auto* first = weights.const_data_ptr<double>();
  return tokens[std::discrete_distribution<int64_t>(first, first + weights.numel())(random_)].item<int64_t>();
}

}  // namespace llama
