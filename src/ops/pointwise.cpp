#include "ops/pointwise.h"

#include "ops/promotion.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

constexpr int kMostOperands = 3;

Dtype common_dtype(const Pointwise& rule, const Operands& args) {
  Promotion promotion;
  for (int i = 0; i < rule.operands; ++i) promotion.add(args, i);
  const bool is_real = rule.yields == Yields::Float || (rule.yields == Yields::Quotient && !args.has(2));
  return is_real ? args.to_float(promotion.result(args)) : promotion.result(args);
}

bool is_accepted(Accepts accepts, Dtype dtype) {
  switch (accepts) {
    case Accepts::Numbers: return dtype != Dtype::Bool;
    case Accepts::Floats: return is_float(dtype);
    case Accepts::Integers: return is_integer(dtype);
    case Accepts::Bits: return !is_float(dtype);
    default: return true;
  }
}

/// Most calls have operands that are floats of one dtype and one plain layout, or numbers. This decides them quickly.
const Tensor* plain_operand(const Pointwise& rule, const Operands& args) {
  if (!args.is_tensor(0)) return nullptr;
  const Tensor& first = args.tensor(0);
  if (!is_float(first.dtype) || first.is_wrapped_number || !(first.is_known_plain || has_plain_strides(first)))
    return nullptr;
  for (int i = 1; i < rule.operands; ++i) {
    if (!args.is_tensor(i)) continue;
    const Tensor& other = args.tensor(i);
    if (other.dtype != first.dtype || other.rank() != first.rank()) return nullptr;
    for (int axis = 0; axis < first.rank(); ++axis) {
      if (!same(other.sizes[axis], first.sizes[axis]) || !same(other.strides[axis], first.strides[axis]))
        return nullptr;
    }
  }
  return &first;
}

Layout general_layout(const Pointwise& rule, const Operands& args, Dtype common) {
  std::array<std::pair<int, Dtype>, kMostOperands> operands;
  size_t count = 0;
  for (int i = 0; i < rule.operands; ++i) {
    if (rule.follows == Follows::Operands || args.is_tensor(i)) operands[count++] = {i, common};
  }
  Layout layout = pointwise_layout(args, common, std::span(operands).first(count));
  if (rule.follows == Follows::Nothing) return dense(common, layout.sizes);
  if (rule.follows != Follows::Self) return layout;
  require(std::ranges::equal(layout.sizes, args.tensor(0).sizes));
  return dense_like(args.tensor(0), common);
}

void pointwise_shape(const Pointwise& rule, const Operands& args, Results& results) {
  const Tensor* plain = plain_operand(rule, args);
  const Dtype common = plain != nullptr ? plain->dtype : common_dtype(rule, args);
  require(is_accepted(rule.accepts, common), "its dtype is not supported");
  if (rule.check != nullptr) rule.check(args, common, results);
  Layout& result = plain != nullptr ? results.add(*plain) : results.add(general_layout(rule, args, common));
  result.dtype = rule.yields == Yields::Bool ? Dtype::Bool : common;
  result.offset = 0;
}

}  // namespace

Layout pointwise_layout(const Operands& args, Dtype dtype, std::span<const std::pair<int, Dtype>> operands) {
  Layout result;
  result.dtype = dtype;
  std::array<Layout, kMostOperands> converted;
  std::array<const Layout*, kMostOperands> layouts{};
  size_t count = 0;
  for (const auto& [i, operand_dtype] : operands) {
    if (!args.has(i)) continue;
    layouts[count] = &converted[count];  // A number is a tensor without dimensions.
    if (args.is_tensor(i)) {
      const Tensor& tensor = args.tensor(i);
      broadcast(result.sizes, tensor.sizes);
      if (tensor.dtype == operand_dtype) {
        layouts[count] = &tensor;
      } else {
        converted[count] = dense_like(tensor, operand_dtype);
      }
    }
    ++count;
  }
  follow_operands(result, std::span(layouts).first(count));
  return result;
}

void require_numbers_fit(const Operands& args, int first, int end, Dtype dtype) {
  for (int i = first; i < end; ++i) {
    if (args.has(i) && !args.is_tensor(i)) require_fits(args.scalar(i), dtype);
  }
}

Elements::Elements(const Pointwise& rule, const Operands& args, Lowering& lowering, const Index& index)
    : rule_(rule), args_(args), lowering_(lowering), index_(index), common_(common_dtype(rule, args)) {}

Value Elements::operator[](int i) const {
  const Value value = lowering_.element(i, index_);
  const bool is_precise = i >= rule_.operands || (i == 1 && rule_.keeps_scalar_precision && is_half(common_) &&
                                                  (!args_.is_tensor(1) || args_.tensor(1).numel() == 1));
  return is_precise ? cast(value, arithmetic_type(common_)) : rounded(value);
}

void add_pointwise(Table& table, Names names, const Pointwise& rule, const Formula& formula) {
  for (const char* name : names) {
    Operator& op = table.add(
        name, [rule](const Operands& args, Results& results) { pointwise_shape(rule, args, results); },
        [rule, formula](const Operands& args, Lowering& l) {
          l.define([&](const Index& index) {
            const Elements elements(rule, args, l, index);
            return cast(formula(elements), rule.yields == Yields::Bool ? Dtype::Bool : elements.common());
          });
        });
    op.is_pointwise = true;
    // Eager converts the result of an operator that promotes, and of no other.
    op.casts_to_target = rule.casts_to_target && (rule.operands > 1 || rule.yields != Yields::Common);
  }
}

void add_in_place(Table& table, Names names, const Pointwise& rule, const Formula& formula) {
  add_pointwise(table, names, rule, formula);
  for (Operator& op : std::span(table.operators).last(names.size())) op.effect = Effect::Write;
}

}  // namespace wick::ops
