#include "ops/ranges.h"

#include <algorithm>

#include "ops/range_rules.h"
#include "ops/table.h"

namespace wick::ops {

Range range_of(Dtype dtype) {
  if (dtype == Dtype::Bool) return {0, 1};
  if (dtype == Dtype::U8) return {0, UINT8_MAX};
  const int64_t greatest = INT64_MAX >> (64 - 8 * bytes_of(dtype));
  return {-greatest - 1, greatest};
}

bool passes(const Precondition& check, Range range) {
  if (!check.nonzero_as) return range.low >= check.low.hint() && range.high < check.high.hint();
  const Range cast = wrapped(range, *check.nonzero_as);
  return cast.low > 0 || cast.high < 0;
}

class RangeProver::Query {
 public:
  Query(RangeProver& prover, Scan scan) : prover_(prover), graph_(prover.graph_), scan_(scan) {}

  /// What a tensor may hold just before a node. Nothing is known of reals.
  std::optional<Range> of_tensor(TensorId id, int32_t node) {
    const Tensor& tensor = graph_.tensors[id];
    if (is_float(tensor.dtype)) return std::nullopt;
    const Range any = range_of(tensor.dtype);
    if (tensor.dtype == Dtype::Bool || tensor.is_empty()) return any;
    if (tensor.is_input_data) return scan_(tensor);
    const std::vector<int32_t>& writers = prover_.writers_[tensor.home];
    if (made_by(writers[0], tensor.home).dtype != tensor.dtype) return any;
    const auto count = static_cast<int32_t>(std::ranges::lower_bound(writers, node) - writers.begin());
    return of_storage(tensor.home, count - 1).value_or(any);
  }

 private:
  static constexpr int kMostDepth = 40;  // It recurses, on a stack that may be small.

  [[nodiscard]] const Tensor& made_by(int32_t node, int32_t storage) const {
    const TensorId first = graph_.nodes[node].first_result;
    return graph_.tensors[first + storage - graph_.tensors[first].home];
  }

  /// What a storage may hold after one of its writers.
  std::optional<Range> of_storage(int32_t storage, int32_t writer) {
    if (const auto found = prover_.known_.find({storage, writer}); found != prover_.known_.end()) return found->second;
    if (depth_ == kMostDepth) return std::nullopt;
    ++depth_;
    const std::optional<Range> range = derive(storage, writer);
    --depth_;
    return prover_.known_[{storage, writer}] = range;
  }

  std::optional<Range> derive(int32_t storage, int32_t writer) {
    const int32_t number = prover_.writers_[storage][writer];
    const Graph::Node& node = graph_.nodes[number];
    const Operands args(graph_, node.first_argument, graph_.tensors.data());
    const Tensor& whole = made_by(prover_.writers_[storage][0], storage);
    const Tensor& result = writer == 0 ? whole : args.tensor(node.op->target);
    if (result.dtype != whole.dtype || !node.op->lower) return std::nullopt;
    if (writer > 0 && result.is_empty()) return of_storage(storage, writer - 1);

    const auto of_operand = [&](TensorId id) { return of_tensor(id, number); };
    const int which = writer == 0 ? static_cast<int>(&whole - &graph_.tensors[node.first_result]) : 0;
    const std::optional<Range> written = result_range({*node.op, args, result, which, of_operand});
    // The elements of a target are distinct, so one that has as many as the storage covers it.
    if (!written || writer == 0 || result.numel() * bytes_of(result.dtype) == whole.end_byte()) return written;
    const std::optional<Range> before = of_storage(storage, writer - 1);
    return before ? std::optional(hull(*before, *written)) : std::nullopt;
  }

  RangeProver& prover_;
  const Graph& graph_;
  Scan scan_;
  int depth_ = 0;
};

Range RangeProver::bound(TensorId id, Scan scan) {
  writers_.resize(graph_.storage_count);
  for (; indexed_nodes_ < std::ssize(graph_.nodes); ++indexed_nodes_) {
    const Graph::Node& node = graph_.nodes[indexed_nodes_];
    if (node.op->effect == Effect::Create) {
      for (int which = 0; which < node.result_count; ++which)
        writers_[graph_.tensors[node.first_result + which].home].push_back(indexed_nodes_);
    } else if (const Tensor* target = written_by(graph_, node); target != nullptr && !target->is_input_data) {
      writers_[target->home].push_back(indexed_nodes_);
    }
  }
  return Query(*this, scan).of_tensor(id, indexed_nodes_).value_or(range_of(Dtype::I64));
}

bool RangeProver::counts_from_zero(TensorId id) const {
  const Tensor& tensor = graph_.tensors[id];
  if (tensor.is_input_data || writers_[tensor.home].size() != 1) return false;
  const Graph::Node& node = graph_.nodes[writers_[tensor.home][0]];
  const Tensor& whole = graph_.tensors[node.first_result];
  if (node.op->short_name() != "arange" || tensor.dtype != whole.dtype || !have_same_places(tensor, whole))
    return false;
  const Operands args(graph_, node.first_argument, graph_.tensors.data());
  return node.op->name == "arange" ||
         (args.scalar(0).hint() == 0 && (node.op->name == "arange.start" || args.scalar(2).hint() > 0));
}

void RangeProver::clear() {
  if (indexed_nodes_ == 0) return;
  writers_.clear();
  indexed_nodes_ = 0;
  known_.clear();
}

}  // namespace wick::ops
