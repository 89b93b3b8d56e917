#include "weights/constants.h"

#include <algorithm>

#include "matrix/blocking.h"

namespace wick::detail {
namespace {

// Room for the layers of any model. A program that keeps taking new slices of a weight could go on for ever.
constexpr size_t kMostBindings = 1024;
constexpr int64_t kMostCopies = 2;
constexpr int64_t kSlackBytes = 1 << 20;  // Panels of small weights are much padded.

void append_weights(std::span<const int32_t> inputs, const GraphMemory& memory, std::vector<int64_t>& words) {
  for (const int32_t input : inputs)
    words.insert(words.end(), {memory.serials[input], reinterpret_cast<intptr_t>(memory.inputs[input])});
}

void append_numbers(std::span<const Formula> numbers, const int64_t* values, std::vector<int64_t>& words) {
  for (const Formula& number : numbers) words.push_back(number(values));
}

char* start_of(Slab& slab) {
  const absl::MutexLock lock(&slab.mutex);
  return slab.memory.reserve(slab.bytes);
}

}  // namespace

void ConstantStore::claim(const Recipes& recipes, const GraphMemory& memory, const int64_t* values, Binding& binding) {
  const absl::MutexLock lock(&mutex_);
  absl::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  const auto slab = std::make_shared<Slab>(memory_bytes_);
  for (const std::shared_ptr<const Recipe>& recipe : recipes) {
    std::vector<int64_t> identity = recipe->text;
    append_weights(recipe->inputs, memory, identity);
    append_numbers(recipe->numbers, values, identity);
    std::weak_ptr<Constant>& known = known_[identity];
    std::shared_ptr<Constant>& constant = binding.constants.emplace_back(known.lock());
    if (constant != nullptr) continue;
    known = constant = std::make_shared<Constant>();
    constant->recipe = recipe;
    constant->slab = slab;
    constant->offset = std::exchange(slab->bytes, slab->bytes + matrix::round_up(recipe->bytes, matrix::kCacheLine));
  }
}

void ConstantStore::provide(const Recipes& recipes, const GraphMemory& memory, const int64_t* values,
                            Binding& binding) {
  claim(recipes, memory, values, binding);
  ArenaPool arenas(memory_bytes_);
  int64_t launches = 0;
  for (size_t number = 0; number < recipes.size(); ++number) {
    Constant& constant = *binding.constants[number];
    const absl::MutexLock turn(&constant.making);
    if (constant.data == nullptr) {
      char* data = start_of(*constant.slab) + constant.offset;
      run(recipes[number]->routine, {{memory.inputs, {&data, 1}}, {}, values, arenas}, launches);
      constant.data = data;
    }
    binding.addresses.push_back(constant.data);
  }
}

Bindings::Bindings(Recipes recipes) : recipes_(std::move(recipes)) {
  for (const std::shared_ptr<const Recipe>& recipe : recipes_) {
    inputs_.insert(inputs_.end(), recipe->inputs.begin(), recipe->inputs.end());
    numbers_.insert(numbers_.end(), recipe->numbers.begin(), recipe->numbers.end());
  }
}

bool Bindings::has_weights(const Binding& binding, const GraphMemory& memory) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto address = reinterpret_cast<intptr_t>(memory.inputs[inputs_[i]]);
    if (binding.weights[2 * i] != memory.serials[inputs_[i]] || binding.weights[2 * i + 1] != address) return false;
  }
  return true;
}

std::shared_ptr<const Binding> Bindings::find(const GraphMemory& memory, const int64_t* values) {
  const auto is_value_of = [&](int64_t value, const Formula& number) { return value == number(values); };
  const absl::ReaderMutexLock lock(&mutex_);
  for (const std::shared_ptr<const Binding>& binding : bindings_) {
    if (has_weights(*binding, memory) && std::ranges::equal(binding->numbers, numbers_, is_value_of)) return binding;
  }
  return nullptr;
}

std::shared_ptr<const Binding> Bindings::add(const GraphMemory& memory, const int64_t* values, ConstantStore& store) {
  const auto binding = std::make_shared<Binding>();
  append_weights(inputs_, memory, binding->weights);
  append_numbers(numbers_, values, binding->numbers);
  store.provide(recipes_, memory, values, *binding);

  const LiveWeights live = store.live_weights();
  const auto is_outdated = [&](const std::shared_ptr<const Binding>& other) {
    for (size_t word = 0; word < other->weights.size(); word += 2) {
      if (!live.contains(other->weights[word])) return true;
    }
    return other->weights == binding->weights;
  };
  const absl::MutexLock lock(&mutex_);
  std::erase_if(bindings_, is_outdated);
  while (bindings_.size() >= kMostBindings || is_over_budget(live)) bindings_.erase(bindings_.begin());
  return bindings_.emplace_back(binding);
}

bool Bindings::is_over_budget(const LiveWeights& live) const {
  absl::flat_hash_set<const Constant*> counted;
  int64_t excess = 0;
  for (const auto& [serial, bytes] : live) excess -= kMostCopies * bytes;
  for (const std::shared_ptr<const Binding>& binding : bindings_) {
    for (const auto& constant : binding->constants)
      excess += counted.insert(constant.get()).second ? constant->recipe->bytes : 0;
  }
  return excess > kSlackBytes;
}

}  // namespace wick::detail
