#include "matrix/division.h"

#include <limits>
#include <numeric>

namespace wick::matrix {

Division::Division(const Product& product, const Target& target, int64_t shares)
    : batches_(product.batches()),
      rows_(product.rows()),
      columns_(product.columns()),
      width_(std::max<int64_t>(target.panel_columns(columns_), product.form.right.panel_columns)),
      panels_(blocks_in(columns_, width_)),
      shares_(shares) {
  if (shares == 1) return;
  const int64_t wanted = shares * parts_per_share(product.multiply_adds(), shares);
  batch_parts_ = batches_ >= 2 * wanted ? wanted : batches_;
  if (batches_ >= 2 * wanted) return;
  // Each part reads its own rows and columns, which costs as much as a few more of the other would.
  constexpr int64_t kMoreRows = 16;
  constexpr int64_t kMoreColumns = 4;
  const int64_t parts = batches_ >= 4 * shares ? 1 : wanted / std::gcd(wanted, batches_);
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int64_t down = 1; down <= std::min(parts, blocks_in(rows_, target.tile.rows)); ++down) {
    const int64_t across = std::min(parts / down, panels_);
    const int64_t cost = (blocks_in(rows_, down) + kMoreRows) * (blocks_in(panels_, across) * width_ + kMoreColumns);
    if (cost >= least) continue;
    least = cost;
    row_parts_ = down;
    column_parts_ = across;
  }
}

void Division::for_each_part(int64_t share, Dealer& dealer,
                             absl::FunctionRef<void(int64_t, Interval, Interval)> visit) const {
  const int64_t per_batch = row_parts_ * column_parts_;
  if (shares_ == 1) {
    for (int64_t batch = 0; batch < batches_; ++batch) visit(batch, {0, rows_}, {0, columns_});
    return;
  }
  dealer.deal(batch_parts_ * per_batch, share, shares_, [&](int64_t part) {
    const Interval batches = share_of(batches_, part / per_batch, batch_parts_);
    const Interval rows = share_of(rows_, part % per_batch / column_parts_, row_parts_);
    const Interval panels = share_of(panels_, part % column_parts_, column_parts_);
    for (int64_t batch = batches.first; batch < batches.end; ++batch) {
      visit(batch, rows, {panels.first * width_, std::min(panels.end * width_, columns_)});
    }
  });
}

}  // namespace wick::matrix
