// A large input stays on trial after its graph has run. If the host writes it unheard later in the call, then a call
// that lacks this break would write it under its reader.
#pragma once

#include "trace/inputs.h"

namespace wick::detail {

/// The session's mutex guards it.
class Trials {
 public:
  /// Takes over those of a tape that is about to be flushed.
  void prolong(Inputs& inputs, Barrier& barrier);
  /// Visits the role of each input that has changed unheard since then, and forgets them all.
  void conclude(Barrier& barrier, absl::FunctionRef<void(Role)> on_unheard_write);

 private:
  struct Trial {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    Role role;
    uint64_t events;
    const char* data;
    Mirror parts;  // Its memory is gone.
    size_t digest;
  };

  std::vector<Trial> trials_;
};

}  // namespace wick::detail
