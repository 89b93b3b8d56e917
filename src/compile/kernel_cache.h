#pragma once

#include <absl/synchronization/mutex.h>

#include <memory>

#include "ir/kernel.h"
#include "journal/journal.h"
#include "support/hash_table.h"
#include "target/tiles.h"

namespace wick::detail {

/// Machine code by its IR, so that equal layers and unrolled steps are assembled once. Plans own the code.
class KernelCache {
 public:
  explicit KernelCache(Journal& journal) : journal_(journal) {}

  std::shared_ptr<const Code> code_for(const ir::Kernel& kernel, std::string_view name);
  const Tiles& tiles(Coding coding);
  [[nodiscard]] const Target& target() const { return journal_.environment().target; }

 private:
  std::shared_ptr<const Code> assemble(const ir::Kernel& kernel, std::string_view name, int64_t key_bytes);
  void tell_perf(const Code& code, std::string_view name);

  Journal& journal_;
  std::atomic<unsigned> named_tiles_ = 0;  // A bit for each coding.
  absl::Mutex mutex_;
  HashMap<std::string, std::weak_ptr<const Code>> known_;
  size_t size_to_prune_at_ = 64;
};

}  // namespace wick::detail
