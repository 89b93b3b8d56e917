#pragma once

#include "schedule/fusion.h"
#include "support/hash_table.h"

namespace wick::schedule {

/// Which steps read each buffer. It is empty unless there are products, which alone can wait for their reader.
class Readers {
 public:
  Readers(const ir::Program& program, const std::vector<FusedStep>& steps);

  /// The one step that needs a buffer, if the step at `writer` can wait for it.
  [[nodiscard]] std::optional<size_t> only(ir::BufferId buffer, size_t writer) const;

 private:
  void add(const FusedKernel& kernel, size_t position);

  const ir::Program& program_;
  HashMap<ir::BufferId, std::vector<size_t>> readers_;
  std::vector<size_t> updates_;
};

}  // namespace wick::schedule
