// What the makers of steps share.
#pragma once

#include <ATen/ATen.h>

#include "program.h"

namespace wick::cliffs {

using at::Tensor;

// The lambda copies what it uses, and the text names the values that follow the expression.
#define STEP(name, expression, ...)                                                              \
  Step {                                                                                         \
    c10::str(name, describe(__VA_ARGS__)), [=](const Tensor& x) -> Tensor { return expression; } \
  }

template <class... Values>
std::string describe(const Values&... values) {
  [[maybe_unused]] const auto text = []<class T>(const T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      return c10::str(value.sizes(), value.is_contiguous() ? "" : "'");
    } else {
      return c10::str(value);
    }
  };
  return sizeof...(values) == 0 ? "" : "(" + c10::Join(", ", std::vector<std::string>{text(values)...}) + ")";
}

class StepTools {
 public:
  StepTools(const Tensor& x, Random& random, std::vector<Tensor>& weights)
      : sizes_(x.sizes().vec()), count_(x.numel()), random_(random), weights_(weights) {}

 protected:
  [[nodiscard]] int64_t rank() const { return std::ssize(sizes_); }
  int64_t axis() { return random_.below(rank()); }
  /// So that a tensor which has this many elements for each stays within the limit.
  int64_t size_beside(int64_t others, int64_t most = 2048) {
    return random_size(random_, std::clamp<int64_t>(kMostElements / others, 1, most));
  }
  Tensor weight(const Ints& sizes) { return weights_.emplace_back(random_tensor(sizes).mul_(0.1)); }
  static Step magnifying(Step step) {
    step.magnifies_errors = true;
    return step;
  }
  static Step costing(Step step, int64_t results, int64_t depth) {
    step.multiplications = static_cast<double>(results) * static_cast<double>(depth);
    return step;
  }

  Ints sizes_;
  int64_t count_;
  Random& random_;
  std::vector<Tensor>& weights_;
};

std::optional<Step> rarer_step(const Tensor& x, Random& random, std::vector<Tensor>& weights);

}  // namespace wick::cliffs
