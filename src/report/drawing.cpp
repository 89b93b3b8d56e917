#include "report/drawing.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace wick::detail {
namespace {

class RowWriter {
 public:
  RowWriter(const GraphListing& graph, Drawing& drawing)
      : nodes_(graph.nodes), drawing_(drawing), latest_row_(nodes_.size()), is_begun_(nodes_.size()) {}

  void add_box(int64_t kernel, const std::vector<size_t>& nodes) {
    const size_t begin = drawing_.rows.size();
    drawing_.rows.emplace_back();
    for (const size_t node : nodes) {
      if (kernel != Drawing::kNone || !latest_row_[node]) add_row(node, kernel != Drawing::kNone);
    }
    drawing_.boxes.push_back({kernel, begin, drawing_.rows.size()});
  }

  void add_fold(const GraphListing& graph, size_t first, size_t period, size_t repeats) {
    const size_t begin = drawing_.rows.size();
    drawing_.rows.emplace_back();
    Drawing::Row fold{.node = Drawing::kFolded, .is_computed = true};
    const auto hide = [&](size_t node) { latest_row_[node] = begin + 1; };
    for (const GraphListing::Kernel& kernel : std::span(graph.kernels).subspan(first, period * repeats)) {
      for (std::vector<size_t> unseen(kernel.nodes.rbegin(), kernel.nodes.rend()); !unseen.empty();) {
        const size_t node = unseen.back();
        unseen.pop_back();
        hide(node);
        for (const size_t operand : nodes_[node].operands) {
          if (!latest_row_[operand]) unseen.push_back(operand);
          const size_t source = latest_row_[operand].value_or(begin);
          if (source < begin && std::ranges::count(fold.sources, source) == 0) fold.sources.push_back(source);
        }
      }
      mark_begun(kernel.products);
    }
    drawing_.rows.push_back(std::move(fold));
    drawing_.boxes.push_back({static_cast<int64_t>(first), begin, drawing_.rows.size(), period, repeats});
  }

  void mark_begun(const std::vector<size_t>& products) {
    for (const size_t node : products) is_begun_[node] = true;
  }

  void add_leftovers() {
    if (std::ranges::all_of(latest_row_, [](const auto& row) { return row.has_value(); })) return;
    std::vector<size_t> all(nodes_.size());
    std::iota(all.begin(), all.end(), 0);
    add_box(Drawing::kNone, all);
  }

 private:
  size_t add_row(size_t node, bool is_computed) {
    Drawing::Row row{.node = static_cast<int64_t>(node), .is_computed = is_computed};
    for (const size_t operand : is_begun_[node] ? std::vector{node} : nodes_[node].operands) {
      row.sources.push_back(latest_row_[operand] ? *latest_row_[operand] : add_row(operand, false));
    }
    drawing_.rows.push_back(std::move(row));
    return latest_row_[node].emplace(drawing_.rows.size() - 1);
  }

  const std::vector<GraphListing::Node>& nodes_;
  Drawing& drawing_;
  std::vector<std::optional<size_t>> latest_row_;
  std::vector<bool> is_begun_;  // Its next row goes on from its last, and does not start again from its operands.
};

/// Each row takes the leftmost lane whose value has no reader further down.
void assign_lanes(Drawing& drawing) {
  std::vector<size_t> last_reader(drawing.rows.size());
  for (size_t row = 0; row < drawing.rows.size(); ++row) {
    for (const size_t source : drawing.rows[row].sources) last_reader[source] = row;
  }
  std::vector<size_t> taken_until;
  for (size_t row = 0; row < drawing.rows.size(); ++row) {
    if (drawing.rows[row].node == Drawing::kNone) continue;
    const size_t lane = std::ranges::find_if(taken_until, [&](size_t end) { return end <= row; }) - taken_until.begin();
    if (lane == taken_until.size()) taken_until.emplace_back();
    taken_until[lane] = last_reader[row];
    drawing.rows[row].lane = lane;
  }
  drawing.lanes = taken_until.size();
}

/// The length of the block that begins the names and whose repeats cover most of them, and how often it comes again.
std::pair<size_t, size_t> find_repeats(std::span<const std::string_view> names) {
  constexpr size_t kLongestBlock = 256;
  constexpr size_t kLeastFolded = 4;
  std::pair<size_t, size_t> best{1, 0};
  for (size_t period = 1; period <= std::min(kLongestBlock, names.size() / 2); ++period) {
    const size_t repeats = (std::ranges::mismatch(names, names.subspan(period)).in1 - names.begin()) / period;
    if (period * repeats >= std::max(kLeastFolded, best.first * best.second + 1)) best = {period, repeats};
  }
  return best;
}

}  // namespace

Drawing draw(const GraphListing& graph, std::span<const std::string_view> kernel_names) {
  Drawing drawing;
  RowWriter writer(graph, drawing);
  for (size_t kernel = 0; kernel < graph.kernels.size();) {
    const auto [period, repeats] = find_repeats(kernel_names.subspan(kernel));
    for (const size_t end = kernel + period; kernel < end; ++kernel) {
      writer.add_box(static_cast<int64_t>(kernel), graph.kernels[kernel].nodes);
      writer.mark_begun(graph.kernels[kernel].products);
    }
    if (repeats > 0) writer.add_fold(graph, kernel, period, repeats);
    kernel += period * repeats;
  }
  writer.add_leftovers();
  assign_lanes(drawing);
  return drawing;
}

}  // namespace wick::detail
