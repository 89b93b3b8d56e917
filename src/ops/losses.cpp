// The losses that LibTorch does not compose from other operators.
#include "ops/pointwise.h"
#include "ops/positions.h"
#include "ops/reducer.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

/// Numbered as LibTorch numbers them.
enum class LossReduction : uint8_t { None, Mean, Sum };

LossReduction loss_reduction(const Operands& args, int place) {
  const int64_t number = args.size(place).fixed();
  require(number >= 0 && number <= static_cast<int64_t>(LossReduction::Sum));
  return static_cast<LossReduction>(number);
}

void require_wide_real(Dtype dtype) {
  require(is_float(dtype), "its dtype is not supported");
  require_accumulable(dtype);
}

/// Of the difference, and of the width of the quadratic part if the loss has one.
using Penalty = Value (*)(Value miss, Value width);

void add_regression_loss(Table& table, const char* name, bool has_width, Penalty penalty) {
  const auto shape = [=](const Operands& args, Results& results) {
    const Dtype dtype = args.tensor(0).dtype;
    require_wide_real(dtype);
    require(args.tensor(1).dtype == dtype, "the dtypes differ");
    require(std::ranges::equal(args.tensor(0).sizes, args.tensor(1).sizes), "the sizes differ");
    require(!has_width || (args.scalar(3).hint() > 0 && args.scalar(3).hint() < 0x1p100));
    if (loss_reduction(args, 2) != LossReduction::None) return void(results.add(dense(dtype, {})));
    const bool follows_self = std::string_view(name) == "huber_loss";
    results.add(follows_self ? dense_like(args.tensor(0), dtype)
                             : pointwise_layout(args, dtype, std::array{std::pair(0, dtype), std::pair(1, dtype)}));
  };
  table.add(name, shape, [=](const Operands& args, Lowering& l) {
    const auto term = [&](const Index& index) {
      return penalty(abs(l.element(0, index) - l.element(1, index)),
                     has_width ? l.scalar(3, l.result().dtype) : Value());
    };
    const Reducer all(args.tensor(0), AxisSet().set());
    const LossReduction reduction = loss_reduction(args, 2);
    if (reduction == LossReduction::None) return l.define(term);
    l.define(reduction == LossReduction::Mean ? all.mean(l, term) : all.reduce(l, ir::Op::Sum, term));
  });
}

enum LikelihoodPlace : uint8_t { kScores, kClasses, kClassWeights, kLikelihoodReduction, kIgnoredClass };

int class_axis(const Operands& args) { return args.tensor(kScores).rank() > 1 ? 1 : 0; }

bool keeps_terms(const Operands& args) {
  return loss_reduction(args, kLikelihoodReduction) == LossReduction::None && args.tensor(kScores).rank() > 1;
}

void likelihood_shape(bool has_images, const Operands& args, Results& results) {
  const Tensor& scores = args.tensor(kScores);
  require_wide_real(scores.dtype);
  require((has_images ? scores.rank() == 4 : scores.rank() == 1 || scores.rank() == 2) && !scores.is_empty());
  const Size classes = scores.sizes[class_axis(args)];
  Sizes sizes = scores.sizes;
  sizes.erase(class_axis(args));
  require(args.tensor(kClasses).dtype == Dtype::I64 && std::ranges::equal(args.tensor(kClasses).sizes, sizes));
  if (args.has(kClassWeights))
    require(args.tensor(kClassWeights).dtype == scores.dtype &&
            std::ranges::equal(args.tensor(kClassWeights).sizes, Sizes{classes}));
  results.require({.tensor = args.id(kClasses), .low = 0, .high = classes, .exempt = args.size(kIgnoredClass)});
  results.add(dense(scores.dtype, keeps_terms(args) ? sizes : Sizes()));
  results.add(dense(scores.dtype, {}));
}

void lower_likelihood(const Operands& args, Lowering& l) {
  const Dtype dtype = l.result().dtype;
  const auto unless_ignored = [&](const Index& at, Value value) {
    return select(equal(l.element(kClasses, at), l.position(args.size(kIgnoredClass))), 0, value);
  };
  const auto pick = [&](int argument, const Index& start, int axis, const Index& at) {
    return l.load(l.view(argument), start, offset_along(l, args.tensor(argument), axis, l.element(kClasses, at)));
  };
  const auto weight = [&](const Index& at) {
    return unless_ignored(at, args.has(kClassWeights) ? pick(kClassWeights, {0}, 0, at) : l.constant(dtype, 1));
  };
  const auto term = [&](const Index& at) {
    Index start = at;
    start.insert(class_axis(args), 0);
    return unless_ignored(at, -pick(kScores, start, class_axis(args), at) * weight(at));
  };
  if (keeps_terms(args)) {
    l.define(0, term);
    return l.define(1, [&](const Index&) { return l.constant(dtype, 0); });
  }
  const Reducer all(args.tensor(kClasses), AxisSet().set());
  const Element total = all.reduce(l, ir::Op::Sum, term);
  const Element total_weight = all.reduce(l, ir::Op::Sum, weight);
  const bool is_mean = loss_reduction(args, kLikelihoodReduction) == LossReduction::Mean;
  l.define(0, [&](const Index& at) { return is_mean ? total(at) / total_weight(at) : total(at); });
  l.define(1, total_weight);
}

}  // namespace

void add_losses(Table& table) {
  add_regression_loss(table, "mse_loss", false, [](Value miss, Value) { return miss * miss; });
  add_regression_loss(table, "smooth_l1_loss", true, [](Value miss, Value width) {
    return select(miss < width, miss * 0.5 * miss / width, miss - width * 0.5);
  });
  add_regression_loss(table, "huber_loss", true, [](Value miss, Value width) {
    return select(miss < width, miss * 0.5 * miss, width * (miss - width * 0.5));
  });
  table.add("nll_loss_forward", std::bind_front(likelihood_shape, false), lower_likelihood);
  table.add("nll_loss2d_forward", std::bind_front(likelihood_shape, true), lower_likelihood);
  table.see_through({"binary_cross_entropy_with_logits"});
}

}  // namespace wick::ops
