#include "trace/eager_traits.h"

#include <ATen/Context.h>
#include <ATen/ops/full.h>
#include <ATen/ops/upsample_linear1d.h>

#include <cmath>
#include <limits>

#include "ops/table.h"
#include "runtime/plain_tensors.h"
#include "trace/session.h"

namespace wick::detail {
namespace {

/// It depends on the release and on its compiler. Rounded twice, the middle position is exactly 0, and its
/// neighbour's weight of 0 makes a NaN of the infinity.
bool resizing_fuses() {
  const PlainMode plain;
  const at::Tensor one = at::full({1, 1, 1}, std::numeric_limits<float>::infinity(), at::kFloat);
  return !std::isnan(at::upsample_linear1d(one, 7, false).const_data_ptr<float>()[3]);
}

/// Null when the rules run again to compile. The settings that count are those of the call, which they had accepted.
ops::Graph::Node* node_being_inferred() {
  return Session::current() != nullptr ? Session::current()->tape.node_being_inferred : nullptr;
}

}  // namespace

void learn_eager_traits() {
  ops::default_dtype_is_f32 = [] {
    ops::Graph::Node* node = node_being_inferred();
    if (node != nullptr) node->assumes_f32 = true;
    return node == nullptr || c10::get_default_dtype_as_scalartype() == c10::kFloat;
  };
  ops::onednn_is_on = [] {
    return node_being_inferred() == nullptr || (at::Context::hasMKLDNN() && at::globalContext().userEnabledMkldnn());
  };
  ops::resizing_fuses = resizing_fuses();
}

}  // namespace wick::detail
