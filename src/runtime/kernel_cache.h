#pragma once

#include <absl/synchronization/mutex.h>

#include <memory>

#include "report/journal.h"
#include "symbolic/hash_table.h"
#include "x86/code.h"

namespace wick::x86 {
class Tiles;
}

namespace wick::detail {

/// Machine code by its IR, so that equal layers and unrolled steps are assembled once. Plans own the code.
class KernelCache {
 public:
  KernelCache(Journal& journal, x86::Isa isa) : journal_(journal), isa_(isa) {}

  [[nodiscard]] x86::Isa isa() const { return isa_; }
  std::shared_ptr<const x86::Code> code_for(const ir::Kernel& kernel, std::string_view name);
  const x86::Tiles& tiles();

 private:
  std::shared_ptr<const x86::Code> assemble(const ir::Kernel& kernel, std::string_view name, int64_t key_bytes);
  void tell_perf(const x86::Code& code, std::string_view name);

  Journal& journal_;
  x86::Isa isa_;
  std::atomic<bool> has_named_tiles_ = false;
  absl::Mutex mutex_;
  HashMap<std::string, std::weak_ptr<const x86::Code>> known_;
  size_t size_to_prune_at_ = 64;
};

}  // namespace wick::detail
