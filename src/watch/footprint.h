// Which bytes an operator reads. wick touches no page of a tensor that eager would not: it may be unmapped, or on disk.
#pragma once

#include <absl/functional/function_ref.h>

#include "ir/layout.h"

namespace wick::detail {

/// The least size of a page.
constexpr int64_t kPageBytes = 4096;

/// From a tensor's first element to the end of its last.
int64_t span_in_bytes(const Layout& layout);

/// A layout that is not empty, as equal stretches of bytes. No gap inside one can hold a page.
class Stretches {
 public:
  using Visit = absl::FunctionRef<void(int64_t begin, int64_t end)>;

  explicit Stretches(const Layout& layout);

  [[nodiscard]] int64_t count() const;
  [[nodiscard]] int64_t bytes_of_each() const { return bytes_; }
  void for_each(int64_t start, Visit visit) const { for_each(start, steps_.size(), visit); }

 private:
  struct Step {
    int64_t bytes;
    int64_t count;
  };

  void for_each(int64_t start, int axes, Visit visit) const;

  int64_t bytes_;
  PerAxis<Step> steps_;
};

/// A digest of a few evenly spread places. They are the tensor's own, since others may lawfully write between them.
size_t sample_of(const Layout& layout, const char* data);

}  // namespace wick::detail
