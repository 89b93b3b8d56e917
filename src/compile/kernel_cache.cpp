#include "compile/kernel_cache.h"

#include <absl/strings/str_cat.h>

#include "ir/print.h"
#include "runtime/profilers.h"
#include "support/budget.h"
#include "x86/backend.h"

namespace wick::detail {
namespace {

// For each instruction.
constexpr int64_t kWorkToPrint = 8;
constexpr int64_t kWorkToAssemble = 300;

}  // namespace

std::shared_ptr<const Code> KernelCache::code_for(const ir::Kernel& kernel, std::string_view name) {
  Budget::spend(kWorkToPrint * std::ssize(kernel.instructions));
  // The number of pointers decides where the symbols are, and an unused pointer does not show in the text.
  const std::string text = absl::StrCat("pointers ", kernel.pointer_count, "\n", to_string(kernel));
  {
    const absl::MutexLock lock(&mutex_);
    if (const auto found = known_.find(text); found != known_.end()) {
      if (std::shared_ptr<const Code> code = found->second.lock()) return code;
    }
  }
  if (journal_.logs(Topic::Ir)) journal_.log(absl::StrCat("kernel ", name, ", ", text));
  std::shared_ptr<const Code> code = assemble(kernel, name, std::ssize(text));

  const absl::MutexLock lock(&mutex_);
  known_[text] = code;
  if (known_.size() >= size_to_prune_at_) {
    known_.erase_if([](const auto& entry) { return entry.second.expired(); });
    size_to_prune_at_ = 2 * known_.size() + 64;
  }
  return code;
}

std::shared_ptr<const Code> KernelCache::assemble(const ir::Kernel& kernel, std::string_view name, int64_t key_bytes) {
  Budget::spend(kWorkToAssemble * std::ssize(kernel.instructions));
  if (journal_.environment().validates_assembly) {
    for (const Isa isa : {Isa::Avx2, Isa::Avx512}) x86::assemble(kernel, {.isa = isa, .validate = true});
  }
  std::string listing;
  const bool is_listed = journal_.logs(Topic::Asm);
  auto code = std::make_unique<const Code>(
      x86::assemble(kernel, {.isa = journal_.environment().target.isa, .listing = is_listed ? &listing : nullptr}));
  if (is_listed) journal_.log(absl::StrCat("assembly of kernel ", name, ":\n", listing));
  const int64_t bytes = static_cast<int64_t>(code->mapped_bytes()) + key_bytes;
  Budget::hold(bytes);
  tell_perf(*code, name);
  Counter& memory = journal_.counters.memory_bytes;
  memory.add(bytes);
  return {code.release(), [&memory, bytes](const Code* dead) {
            memory.add(-bytes);
            delete dead;
          }};
}

const Tiles& KernelCache::tiles(Coding coding) {
  const Tiles& tiles = x86::tiles_for(target(), coding);
  for (const Tiles* each : {&tiles, &tiles.for_pieces()}) {
    const unsigned bit = 1U << static_cast<unsigned>(each->coding);
    if ((named_tiles_.fetch_or(bit) & bit) == 0) tell_perf(*each->code, "product_tiles");
  }
  return tiles;
}

void KernelCache::tell_perf(const Code& code, std::string_view name) {
  if (journal_.environment().writes_perf_map && !add_to_perf_map(code, name)) {
    journal_.warn_once("WICK_PERF_MAP is set, but /tmp/perf-PID.map cannot be written.");
  }
}

}  // namespace wick::detail
