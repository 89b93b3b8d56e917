// Packed weights, and whatever else is computed from frozen weights alone.
//
// One plan may run with many sets of weights, as when equal layers are separate graphs. So it keeps a Binding for each
// set. Bindings own the constants, and the store only helps a new one find those that exist.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/mutex.h>

#include <functional>

#include "runtime/runner.h"

namespace wick::detail {

using Recipes = std::vector<std::shared_ptr<const Recipe>>;

/// Bytes, by serial number.
using LiveWeights = absl::flat_hash_map<int64_t, int64_t>;

/// Those that are first needed together share one allocation, which is then large enough for huge pages.
struct Slab {
  explicit Slab(Counter& memory_bytes) : memory(memory_bytes) {}

  int64_t bytes = 0;
  absl::Mutex mutex;
  Memory memory;
};

struct Constant {
  std::shared_ptr<const Recipe> recipe;  // Its identity has the addresses of the recipe's code.
  std::shared_ptr<Slab> slab;
  int64_t offset = 0;
  absl::Mutex making;
  char* data = nullptr;  // Null until it is made.
};

struct Binding {
  std::vector<int64_t> weights;  // The serial number and the address of each input that a recipe reads.
  std::vector<int64_t> numbers;
  std::vector<std::shared_ptr<Constant>> constants;
  std::vector<char*> addresses;
};

class ConstantStore {
 public:
  ConstantStore(Counter& memory_bytes, std::function<LiveWeights()> find_live_weights)
      : live_weights(std::move(find_live_weights)), memory_bytes_(memory_bytes) {}

  /// Finds each constant, or makes it. Threads wait for each other only where they need the same one.
  void provide(const Recipes& recipes, const GraphMemory& memory, const int64_t* values, Binding& binding);

  const std::function<LiveWeights()> live_weights;

 private:
  void claim(const Recipes& recipes, const GraphMemory& memory, const int64_t* values, Binding& binding);

  Counter& memory_bytes_;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::vector<int64_t>, std::weak_ptr<Constant>> known_;
};

/// The constants of one plan.
class Bindings {
 public:
  explicit Bindings(Recipes recipes);

  /// Null if there is none yet.
  std::shared_ptr<const Binding> find(const GraphMemory& memory, const int64_t* values);
  std::shared_ptr<const Binding> add(const GraphMemory& memory, const int64_t* values, ConstantStore& store);
  [[nodiscard]] const Recipes& recipes() const { return recipes_; }

 private:
  [[nodiscard]] bool has_weights(const Binding& binding, const GraphMemory& memory) const;
  [[nodiscard]] bool is_over_budget(const LiveWeights& live) const;

  Recipes recipes_;
  std::vector<int32_t> inputs_;
  std::vector<Formula> numbers_;
  absl::Mutex mutex_;
  std::vector<std::shared_ptr<const Binding>> bindings_;
};

}  // namespace wick::detail
