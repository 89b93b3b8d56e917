#include "samples.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/jit_type.h>
#include <ATen/ops/empty.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <random>

#include "files.h"

namespace wick_bench {
namespace {

class Sampler {
 public:
  Sampler(const Inputs& inputs, uint64_t seed)
      : inputs_(inputs), random_(seed), generator_(at::detail::createCPUGenerator(seed)) {}

  Sample draw(int number) {
    sizes_.clear();
    for (const auto& [low, high, step] : inputs_.sizes) {
      std::uniform_int_distribution<int64_t> steps(0, (high - low) / step);
      sizes_.push_back(number > 1 ? low + steps(random_) * step : number == 0 ? low : high);
    }
    Sample sample;
    for (const InputSpec& spec : inputs_.specs) std::visit([&](const auto& kind) { append(kind, sample); }, spec);
    return sample;
  }

 private:
  void append(const auto& plain, Sample& sample) { sample.emplace_back(plain); }

  void append(const SavedSpec& saved, Sample& sample) {
    std::ranges::move(load_arguments(saved.path), std::back_inserter(sample));
  }

  void append(const TensorSpec& spec, Sample& sample) {
    std::vector<int64_t> shape;
    shape.reserve(spec.dimensions.size());
    for (const size_t size : spec.dimensions) shape.push_back(sizes_[size]);
    at::Tensor tensor = at::empty(shape, spec.dtype);
    if (const auto* integers = std::get_if<Range<int64_t>>(&spec.values)) {
      tensor.random_(integers->low, integers->high == INT64_MAX ? std::nullopt : std::optional(integers->high + 1),
                     generator_);
    } else if (const auto* reals = std::get_if<Range<double>>(&spec.values)) {
      tensor.uniform_(reals->low, reals->high, generator_);
    } else {
      tensor.normal_(0, 1, generator_);
    }
    sample.emplace_back(tensor);
  }

  const Inputs& inputs_;
  std::mt19937_64 random_;
  at::Generator generator_;
  std::vector<int64_t> sizes_;
};

void append_description(std::string* out, const c10::IValue& value) {
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    absl::StrAppend(out, name_of(tensor.scalar_type()), "[", absl::StrJoin(tensor.sizes(), ","), "]");
  } else {
    *out += value.isScalar() || value.isNone() ? c10::str(value) : value.type()->repr_str();
  }
}

}  // namespace

std::vector<Sample> draw_samples(const Inputs& inputs, int count, uint64_t seed) {
  const auto is_drawn = [](const InputSpec& spec) { return std::holds_alternative<TensorSpec>(spec); };
  Sampler sampler(inputs, seed);
  std::vector<Sample> samples(std::ranges::any_of(inputs.specs, is_drawn) ? count : 1);
  for (int number = 0; number < std::ssize(samples); ++number) samples[number] = sampler.draw(number);
  return samples;
}

Sample copy_of(const Sample& sample) {
  Sample copy;
  copy.reserve(sample.size());
  for (const c10::IValue& value : sample) copy.push_back(value.deepcopy());
  return copy;
}

std::string describe(const Sample& sample) {
  return sample.empty() ? "no inputs" : absl::StrJoin(sample, ", ", append_description);
}

}  // namespace wick_bench
