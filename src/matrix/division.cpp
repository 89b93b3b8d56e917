#include "matrix/division.h"

#include <limits>
#include <numeric>

#include "matrix/packing.h"

namespace wick::matrix {

Division::Division(const Product& product, int64_t units, int64_t grain, int lanes, int64_t shares)
    : batches_(product.batches()),
      units_(units),
      columns_(product.columns()),
      width_(panel_width(columns_, lanes)),
      panels_(blocks_in(columns_, width_)),
      shares_(shares) {
  if (shares == 1 || batches_ >= 8 * shares) return;
  // Each part reads its own rows and columns, which costs as much as a few more of the other would.
  constexpr int64_t kOverhead = 12;
  const int64_t parts = shares / std::gcd(shares, batches_);
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int64_t down = 1; down <= std::min(parts, blocks_in(units, grain)); ++down) {
    const int64_t across = std::min(parts / down, panels_);
    const int64_t cost = (blocks_in(units, down) + kOverhead) * (blocks_in(panels_, across) * width_ + kOverhead);
    if (cost >= least) continue;
    least = cost;
    row_parts_ = down;
    column_parts_ = across;
  }
}

void Division::for_each_part(int64_t share, absl::FunctionRef<void(int64_t, Interval, Interval)> visit) const {
  const int64_t per_batch = row_parts_ * column_parts_;
  const Interval parts = share_of(batches_ * per_batch, share, shares_);
  for (int64_t part = parts.first; part < parts.end; ++part) {
    const Interval panels = share_of(panels_, part % column_parts_, column_parts_);
    visit(part / per_batch, share_of(units_, part % per_batch / column_parts_, row_parts_),
          {panels.first * width_, std::min(panels.end * width_, columns_)});
  }
}

}  // namespace wick::matrix
