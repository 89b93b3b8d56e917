#include "operator_samples.h"

#include <ATen/ATen.h>

#include <cmath>

namespace wick::test {
namespace {

using at::indexing::Ellipsis;
using at::indexing::None;
using at::indexing::Slice;

Tensors listed(const at::Tensor& tensor) { return {tensor}; }
Tensors listed(Tensors tensors) { return tensors; }
template <class... Ts>
Tensors listed(const std::tuple<Ts...>& tuple) {
  return std::apply([](const auto&... tensors) { return Tensors{tensors...}; }, tuple);
}

/// For eager's running mean, which is infinite or NaN by where in the row an infinity lies.
at::Tensor no_inf(const at::Tensor& x) { return x.nan_to_num(NAN, 1, -1); }

/// For eager's gelu, which makes NaN of it on some CPUs and layouts.
at::Tensor no_plus_inf(const at::Tensor& x) { return x.masked_fill(x == INFINITY, 1); }

/// Distinct values within 1/4 of zero, so that long sums of products keep their operands' magnitude.
at::Tensor weights(at::IntArrayRef sizes) {
  return at::arange(c10::multiply_integers(sizes), at::kFloat).mul(1.7).add(1).sin().div(4).view(sizes);
}

/// The four weights of a recurrent layer whose state has 5 features.
Tensors gate_weights(int64_t gates, const at::Tensor& input) {
  return {weights({gates * 5, input.size(-1)}), weights({gates * 5, 5}), weights({gates * 5}), -weights({gates * 5})};
}

/// Self-attention with two heads, by the operator that Python's module calls.
at::Tensor fused_attention(const at::Tensor& x) {
  const int64_t n = x.size(-1);
  return std::get<0>(at::_native_multi_head_attention(x, x, x, n, 2, weights({3 * n, n}), weights({3 * n}),
                                                      weights({n, n}), weights({n})));
}

at::Tensor fused_layer(const at::Tensor& x) {
  const int64_t n = x.size(-1);
  const at::Tensor vector = weights({n});
  return at::_transformer_encoder_layer_fwd(x, n, 1, weights({3 * n, n}), weights({3 * n}), weights({n, n}), vector,
                                            true, false, 0.1, vector + 1, vector, vector + 1, vector, weights({7, n}),
                                            weights({7}), weights({n, 7}), vector);
}

// Only a macro can quote the expression.
#define SAMPLE(name, match, ...)                                              \
  Sample {                                                                    \
    #name, Match::match, #__VA_ARGS__, [](Operands& operands) {               \
      [[maybe_unused]] auto& [a, b, c, mask, index, row, channel] = operands; \
      return listed(__VA_ARGS__);                                             \
    }                                                                         \
  }

// One sample on each line.
// clang-format off
std::vector<Sample> views() {
  return {
      SAMPLE(view, Bits, a.view({-1})),
      SAMPLE(view, Bits, a.view({a.size(0), 1, -1})),
      SAMPLE(view, Bits, a.view(at::kShort)),
      SAMPLE(view, Bits, a.view(at::kInt) + 1),
      SAMPLE(view, Bits, a.view(at::kByte) + 1),
      SAMPLE(reshape, Bits, a.reshape({-1, a.size(-1)})),
      SAMPLE(reshape, Bits, a.reshape({1, a.size(-1), -1, 1}).clone()),
      SAMPLE(flatten, Bits, a.flatten(1)),
      SAMPLE(unflatten, Bits, a.unflatten(-1, {-1, 2})),
      SAMPLE(t, Bits, a.t()),
      SAMPLE(t, Bits, a.clone().t_()),
      SAMPLE(transpose, Bits, a.transpose(0, -1).clone()),
      SAMPLE(permute, Bits, a.permute({2, 0, 1})),
      SAMPLE(mT, Bits, a.mT()),
      SAMPLE(movedim, Bits, a.movedim(0, -1)),
      SAMPLE(expand, Bits, a.expand({2, 1, -1, 3})),
      SAMPLE(expand, Bits, b.expand_as(a).clone()),
      SAMPLE(unsqueeze, Bits, a.unsqueeze(1)),
      SAMPLE(unsqueeze, Bits, a.clone().unsqueeze_(-1)),
      SAMPLE(squeeze, Bits, a.squeeze()),
      SAMPLE(squeeze, Bits, a.squeeze(-1)),
      SAMPLE(squeeze, Bits, a.squeeze({0, 2})),
      SAMPLE(select, Bits, a.select(-1, -2).clone()),
      SAMPLE(slice, Bits, a.slice(-1, 1, -1, 2).clone()),
      SAMPLE(slice, Bits, a.slice(0, -3, 100)),
      SAMPLE(slice, Bits, a.index({Ellipsis, None, Slice(1)})),
      SAMPLE(narrow, Bits, a.narrow(-1, 1, 2)),
      SAMPLE(chunk, Bits, a.chunk(3, -1)),
      SAMPLE(split, Bits, a.split(4, -1)),
      SAMPLE(split, Bits, a.split_with_sizes({1, a.size(0) - 1})),
      SAMPLE(unbind, Bits, a.unbind(0)),
      SAMPLE(detach, Bits, a.detach()),
      SAMPLE(alias, Bits, a.alias()),
      SAMPLE(diagonal, Bits, a.diagonal(1, -1, 0).clone()),
      SAMPLE(diagonal, Bits, a.diagonal(-2)),
      SAMPLE(unfold, Bits, a.unfold(-1, 3, 2).clone()),
  };
}

std::vector<Sample> copies() {
  return {
      SAMPLE(contiguous, Bits, a.contiguous()),
      SAMPLE(contiguous, Bits, a.contiguous(at::MemoryFormat::ChannelsLast)),
      SAMPLE(clone, Bits, a.clone()),
      SAMPLE(copy_, Bits, a.copy_(b)),
      SAMPLE(copy_, Bits, a.index_put_({0}, c.select(0, -1))),
      SAMPLE(copy_, Bits, a.index_put_({Ellipsis, Slice(1, None, 2)}, 3)),
      SAMPLE(fill_, Bits, a.fill_(2.7)),
      SAMPLE(fill_, Bits, a.fill_(-1)),
      SAMPLE(fill_, Bits, a.fill_(300)),
      SAMPLE(fill_, Bits, a.fill_(b)),
      SAMPLE(zero_, Bits, a.zero_()),
      SAMPLE(to, Bits, a.to(at::kFloat)),
      SAMPLE(to, Bits, a.to(at::kDouble)),
      SAMPLE(to, Bits, a.to(at::kHalf)),
      SAMPLE(to, Bits, a.to(at::kBFloat16)),
      SAMPLE(to, Bits, a.to(at::kChar)),
      SAMPLE(to, Bits, a.to(at::kByte)),
      SAMPLE(to, Bits, a.to(at::kShort)),
      SAMPLE(to, Bits, a.to(at::kInt)),
      SAMPLE(to, Bits, a.to(at::kLong)),
      SAMPLE(to, Bits, a.to(at::kBool)),
      SAMPLE(to, Bits, a.to(at::kFloat, false, true, at::MemoryFormat::ChannelsLast)),
      SAMPLE(to, Bits, a.to(at::kCPU)),
      SAMPLE(type_as, Bits, a.type_as(b)),
      SAMPLE(dropout, Bits, at::dropout(a, 0.5, false)),
      SAMPLE(cat, Bits, at::cat({a, c}, -1)),
      SAMPLE(cat, Bits, at::cat({a, b})),
      SAMPLE(cat, Bits, at::cat({a, c, a, c, a.slice(1, 1), c}, 1)),
      SAMPLE(cat, Bits, at::cat({at::empty({0}), a}, 1)),
      SAMPLE(stack, Bits, at::stack({a, c})),
      SAMPLE(stack, Bits, at::stack({a, b, c}, -1)),
      SAMPLE(stack, Bits, at::stack({a, c}, 1)),
      SAMPLE(repeat, Bits, a.repeat({2, 1, 3})),
      SAMPLE(tile, Bits, a.tile({2})),
      SAMPLE(repeat_interleave, Bits, a.repeat_interleave(3, -1)),
      SAMPLE(repeat_interleave, Bits, a.repeat_interleave(2)),
      SAMPLE(flip, Bits, a.flip({-1})),
      SAMPLE(flip, Bits, a.flip({0, 1})),
      SAMPLE(roll, Bits, a.roll(2, -1)),
      SAMPLE(roll, Bits, a.roll({-1, 3}, {0, 1})),
      SAMPLE(roll, Bits, a.roll(5)),
      SAMPLE(pad, Bits, at::pad(a, {1, 2})),
      SAMPLE(pad, Bits, at::pad(a, {-1, 2, 3, 0}, "constant", 1.5)),
      SAMPLE(pad, Bits, at::pad(a, {0, -1})),
      SAMPLE(pad, Bits, at::pad(a, {2, 1}, "reflect")),
      SAMPLE(pad, Bits, at::pad(a, {1, 2, 1, 0}, "reflect")),
      SAMPLE(pad, Bits, at::pad(a, {2, 3}, "replicate")),
      SAMPLE(pad, Bits, at::pad(a, {1, 2, 3, 0}, "replicate")),
      SAMPLE(pad, Bits, at::pad(a, {1, 2}, "circular")),
      SAMPLE(pixel_shuffle, Bits, at::pixel_shuffle(a, 2)),
      SAMPLE(pixel_unshuffle, Bits, at::pixel_unshuffle(a, 2)),
  };
}

std::vector<Sample> factories() {
  return {
      SAMPLE(zeros, Bits, at::zeros(a.sizes(), a.options())),
      SAMPLE(zeros_like, Bits, at::zeros_like(a)),
      SAMPLE(new_zeros, Bits, a.new_zeros({2, 0, 3})),
      SAMPLE(ones, Bits, at::ones(a.sizes(), a.options())),
      SAMPLE(ones_like, Bits, at::ones_like(a)),
      SAMPLE(new_ones, Bits, a.new_ones({2, 3})),
      SAMPLE(full, Bits, at::full(a.sizes(), 2.7, a.options())),
      SAMPLE(full, Bits, at::full(a.sizes(), 7)),
      SAMPLE(full, Bits, at::full(a.sizes(), true)),
      SAMPLE(full_like, Bits, at::full_like(a, -3)),
      SAMPLE(full_like, Bits, at::full_like(a, 1e30)),
      SAMPLE(new_full, Bits, a.new_full({5}, 0.1)),
      SAMPLE(empty_like, Bits, at::empty_like(a).fill_(1)),
      SAMPLE(scalar_tensor, Bits, at::scalar_tensor(1.1, a.options())),
      SAMPLE(arange, Bits, at::arange(a.numel())),
      SAMPLE(arange, Bits, at::arange(2, a.numel(), 3, a.options())),
      SAMPLE(arange, Bits, at::arange(a.numel(), -4, -2, a.options())),
      SAMPLE(arange, Formula, at::arange(0.5, 7.2, 0.3, at::result_type(a, 0.5))),
  };
}

std::vector<Sample> arithmetic() {
  return {
      SAMPLE(add, Bits, a + b),
      SAMPLE(add, Bits, a + 3),
      SAMPLE(add, Bits, a + 0.1),
      SAMPLE(add, Bits, a + true),
      SAMPLE(add, Bits, a + 70000),
      SAMPLE(add, Bits, a.add_(b)),
      SAMPLE(add, Bits, a.add_(2)),
      SAMPLE(add, Bits, at::add_out(c, a, b)),
      SAMPLE(add, Bits, a + 0),
      SAMPLE(add, Staged, a.add(b, 3)),
      SAMPLE(add, Staged, a.add(b, 0.3)),
      SAMPLE(add, Staged, a.add(0.7, 3)),
      SAMPLE(sub, Bits, a - b),
      SAMPLE(sub, Bits, a - 0.1),
      SAMPLE(sub, Bits, a.sub_(b)),
      SAMPLE(sub, Bits, 1 - a),
      SAMPLE(sub, Bits, at::sub_out(c, a, b)),
      SAMPLE(sub, Staged, a.sub(b, 3)),
      SAMPLE(rsub, Bits, at::rsub(a, 0.1)),
      SAMPLE(rsub, Bits, at::rsub(a, b)),
      SAMPLE(rsub, Staged, at::rsub(a, 2, 3)),
      SAMPLE(mul, Bits, a * b),
      SAMPLE(mul, Bits, b * a),
      SAMPLE(mul, Bits, a * 0.1),
      SAMPLE(mul, Bits, a * -3),
      SAMPLE(mul, Bits, a * 0),
      SAMPLE(mul, Bits, a.mul_(b)),
      SAMPLE(mul, Bits, a.mul_(0.1)),
      SAMPLE(mul, Bits, at::mul_out(c, a, b)),
      SAMPLE(div, Bits, a / b),
      SAMPLE(div, Bits, b / a),
      SAMPLE(div, Bits, a / 0.3),
      SAMPLE(div, Bits, a / 7),
      SAMPLE(div, Bits, 2 / a),
      SAMPLE(div, Bits, a.div_(b)),
      SAMPLE(div, Bits, a.div_(3)),
      SAMPLE(div, Bits, at::div_out(c, a, b)),
      SAMPLE(div, Bits, a.div(b, "trunc")),
      SAMPLE(div, Bits, a.div(b, "floor")),
      SAMPLE(div, Bits, a.div(3, "trunc")),
      SAMPLE(div, Bits, a.div(-0.3, "floor")),
      SAMPLE(div, Bits, a.div_(b, "floor")),
      SAMPLE(div, Bits, a.div(b, std::nullopt)),
      SAMPLE(floor_divide, Bits, a.floor_divide(b)),
      SAMPLE(floor_divide, Bits, a.floor_divide(-3)),
      SAMPLE(floor_divide, Bits, a.floor_divide(0)),
      SAMPLE(floor_divide, Bits, a.floor_divide_(2)),
      SAMPLE(remainder, Value, a % b),
      SAMPLE(remainder, Value, a % 3),
      SAMPLE(remainder, Value, a % -0.7),
      SAMPLE(remainder, Value, at::remainder(7, a)),
      SAMPLE(remainder, Value, a.remainder_(b)),
      SAMPLE(fmod, Value, a.fmod(b)),
      SAMPLE(fmod, Value, a.fmod(-3)),
      SAMPLE(neg, Bits, at::neg(a)),
      SAMPLE(neg, Bits, a.neg_()),
      SAMPLE(abs, Bits, at::abs(a)),
      SAMPLE(abs, Bits, a.abs_()),
      SAMPLE(abs, Bits, at::abs_out(c, a)),
      SAMPLE(abs, Bits, at::abs_out(c, b.expand_as(c))),
      SAMPLE(sign, Bits, at::sign(a)),
      SAMPLE(reciprocal, Bits, at::reciprocal(a)),
      SAMPLE(reciprocal, Bits, at::reciprocal_out(c, b.expand_as(c))),
      SAMPLE(square, Bits, at::square(a)),
      SAMPLE(pow, Ulps, a.pow(0)),
      SAMPLE(pow, Ulps, a.pow(1)),
      SAMPLE(pow, Ulps, a.pow(2)),
      SAMPLE(pow, Ulps, a.pow(3)),
      SAMPLE(pow, Ulps, a.pow(-1)),
      SAMPLE(pow, Ulps, a.pow(-2)),
      SAMPLE(pow, Ulps, a.pow(0.5)),
      SAMPLE(pow, Ulps, a.pow(-0.5)),
      SAMPLE(pow, Ulps, a.pow(2.0)),
      SAMPLE(pow, Ulps, a.pow(5)),
      SAMPLE(pow, Ulps, a.pow(1.75)),
      SAMPLE(pow, Ulps, a.pow(b)),
      SAMPLE(pow, Ulps, at::pow(2, a)),
      SAMPLE(pow, Ulps, at::pow(0.3, a)),
      SAMPLE(pow, Ulps, at::pow(1, a)),
      SAMPLE(pow, Ulps, a.pow_(2)),
      SAMPLE(pow, Ulps, a.pow_(b)),
      SAMPLE(pow, Ulps, a.pow_(0.5)),
      SAMPLE(pow, Ulps, at::pow_out(c, b, 2)),
      SAMPLE(sqrt, Ulps, at::sqrt(a)),
      SAMPLE(rsqrt, Ulps, at::rsqrt(a)),
      SAMPLE(floor, Bits, at::floor(a)),
      SAMPLE(ceil, Bits, at::ceil(a)),
      SAMPLE(round, Bits, at::round(a)),
      SAMPLE(trunc, Bits, at::trunc(a)),
      SAMPLE(frac, Bits, at::frac(a)),
      SAMPLE(clamp, Value, a.clamp(-1, 2)),
      SAMPLE(clamp, Value, a.clamp(0.1, 2.6)),
      SAMPLE(clamp, Value, a.clamp(3, 1)),
      SAMPLE(clamp, Value, a.clamp(std::nullopt, 1)),
      SAMPLE(clamp, Value, a.clamp(NAN, 1)),
      SAMPLE(clamp, Value, a.clamp(b, c)),
      SAMPLE(clamp, Value, a.clamp_(0, 5)),
      SAMPLE(clamp, Value, a.clamp_(b, c)),
      SAMPLE(clamp_min, Value, a.clamp_min(1e-9)),
      SAMPLE(clamp_min, Value, a.clamp_min(b)),
      SAMPLE(clamp_min, Value, a.clamp_min_(1)),
      SAMPLE(clamp_max, Value, a.clamp_max(2)),
      SAMPLE(clamp_max, Value, a.clamp_max(b)),
      SAMPLE(maximum, Value, at::maximum(a, b)),
      SAMPLE(maximum, Value, at::max(a, b)),
      SAMPLE(maximum, Value, at::maximum_out(c, a, b)),
      SAMPLE(minimum, Value, at::minimum(a, b)),
      SAMPLE(addcmul, Combined, a.addcmul(b, c)),
      SAMPLE(addcmul, Combined, a.addcmul_(b, c, 3)),
      SAMPLE(addcmul, Combined, a.addcmul(b, c, 0.3)),
      SAMPLE(addcdiv, Formula, a.addcdiv(b, c, 0.3)),
      SAMPLE(addcdiv, Formula, a.addcdiv_(b, c)),
      SAMPLE(lerp, Combined, a.lerp(c, 0.3)),
      SAMPLE(lerp, Combined, a.lerp(c, b)),
      SAMPLE(lerp, Combined, a.lerp_(b, 0.8)),
      SAMPLE(lerp, Combined, a.lerp_(c, b)),
      SAMPLE(nan_to_num, Bits, a.nan_to_num()),
      SAMPLE(nan_to_num, Bits, a.nan_to_num(1, 2, -3)),
  };
}

std::vector<Sample> functions() {
  return {
      SAMPLE(exp, Ulps, at::exp(a)),
      SAMPLE(exp, Ulps, a.exp_()),
      SAMPLE(exp, Ulps, at::exp_out(c, a)),
      SAMPLE(expm1, Ulps, at::expm1(a)),
      SAMPLE(log, Ulps, at::log(a)),
      SAMPLE(log1p, Ulps, at::log1p(a)),
      SAMPLE(sin, Ulps, at::sin(a)),
      SAMPLE(cos, Ulps, at::cos(a)),
      SAMPLE(sinh, Ulps, at::sinh(a)),
      SAMPLE(cosh, Ulps, at::cosh(a)),
      SAMPLE(tanh, Ulps, at::tanh(a)),
      SAMPLE(erf, Formula, at::erf(a)),
      SAMPLE(sigmoid, Ulps, at::sigmoid(a)),
      SAMPLE(sigmoid, Ulps, a.sigmoid_()),
  };
}

std::vector<Sample> activations() {
  return {
      SAMPLE(relu, Value, a.relu()),
      SAMPLE(relu, Value, a.relu_()),
      SAMPLE(gelu, Formula, at::gelu(no_plus_inf(a))),
      SAMPLE(gelu, Formula, at::gelu(a, "tanh")),
      SAMPLE(gelu, Formula, at::gelu_(a.copy_(no_plus_inf(a)))),
      SAMPLE(silu, Ulps, at::silu(a)),
      SAMPLE(silu, Ulps, at::silu_(a)),
      SAMPLE(hardtanh, Value, at::hardtanh(a)),
      SAMPLE(hardtanh, Value, at::hardtanh(a, 0.1, 2.6)),
      SAMPLE(hardtanh, Value, at::hardtanh_(a, 0, 3)),
      SAMPLE(relu6, Value, at::relu6(a)),
      SAMPLE(hardswish, Ulps, at::hardswish(a)),
      SAMPLE(hardswish, Ulps, at::hardswish_(a)),
      SAMPLE(hardsigmoid, Ulps, at::hardsigmoid(a)),
      SAMPLE(leaky_relu, Bits, at::leaky_relu(a, 0.1)),
      SAMPLE(leaky_relu, Bits, at::leaky_relu_(a)),
      SAMPLE(prelu, Bits, at::prelu(a, channel)),
      SAMPLE(prelu, Bits, at::prelu(a, row.slice(0, 0, 1))),
      SAMPLE(elu, Ulps, at::elu(a)),
      SAMPLE(elu, Ulps, at::elu_(a, 0.3)),
      SAMPLE(selu, Ulps, at::selu(a)),
      SAMPLE(celu, Ulps, at::celu(a, 0.7)),
      SAMPLE(mish, Ulps, at::mish(a)),
      SAMPLE(softplus, Ulps, at::softplus(a)),
      SAMPLE(softplus, Formula, at::softplus(a, 2, 5)),
      SAMPLE(glu, Ulps, at::glu(a)),
      SAMPLE(glu, Ulps, at::glu(a, 0)),
      SAMPLE(log_sigmoid, Ulps, at::log_sigmoid(a)),
      SAMPLE(threshold, Bits, at::threshold(a, 0.1, 2)),
  };
}

std::vector<Sample> masks() {
  return {
      SAMPLE(eq, Bits, a == b),
      SAMPLE(eq, Bits, a == 2),
      SAMPLE(eq, Bits, a.eq_(b)),
      SAMPLE(ne, Bits, a != b),
      SAMPLE(ne, Bits, a != 0.1),
      SAMPLE(lt, Bits, a < b),
      SAMPLE(lt, Bits, a < -1),
      SAMPLE(lt, Bits, at::lt_out(c, a, b)),
      SAMPLE(lt, Bits, a < 1e30),
      SAMPLE(le, Bits, a <= b),
      SAMPLE(le, Bits, a <= 0.1),
      SAMPLE(gt, Bits, a > b),
      SAMPLE(gt, Bits, a > 0.5),
      SAMPLE(ge, Bits, a >= b),
      SAMPLE(ge, Bits, a >= 300),
      SAMPLE(bitwise_and, Bits, a & b),
      SAMPLE(bitwise_and, Bits, a & 5),
      SAMPLE(bitwise_and, Bits, a.bitwise_and_(b)),
      SAMPLE(bitwise_and, Bits, a &= b),
      SAMPLE(bitwise_and, Bits, a.__and__(b)),
      SAMPLE(bitwise_or, Bits, a | b),
      SAMPLE(bitwise_or, Bits, a | -2),
      SAMPLE(bitwise_xor, Bits, a ^ b),
      SAMPLE(bitwise_xor, Bits, a ^ true),
      SAMPLE(bitwise_not, Bits, ~a),
      SAMPLE(bitwise_left_shift, Bits, a.bitwise_left_shift(b)),
      SAMPLE(bitwise_left_shift, Bits, a.bitwise_left_shift(3)),
      SAMPLE(bitwise_left_shift, Bits, a.__lshift__(b)),
      SAMPLE(bitwise_left_shift, Bits, a.__ilshift__(2)),
      SAMPLE(bitwise_left_shift, Bits, at::bitwise_left_shift(1, a)),
      SAMPLE(bitwise_right_shift, Bits, a.bitwise_right_shift(b)),
      SAMPLE(bitwise_right_shift, Bits, a.bitwise_right_shift_(3)),
      SAMPLE(bitwise_right_shift, Bits, a.__rshift__(9)),
      SAMPLE(bitwise_right_shift, Bits, a.__irshift__(b)),
      SAMPLE(logical_and, Bits, a.logical_and(b)),
      SAMPLE(logical_and, Bits, a.logical_and_(b)),
      SAMPLE(logical_and, Bits, at::logical_and_out(c, a, b)),
      SAMPLE(logical_or, Bits, a.logical_or(b)),
      SAMPLE(logical_xor, Bits, a.logical_xor(b)),
      SAMPLE(logical_not, Bits, at::logical_not(a)),
      SAMPLE(logical_not, Bits, a.logical_not_()),
      SAMPLE(isnan, Bits, at::isnan(a)),
      SAMPLE(isinf, Bits, at::isinf(a)),
      SAMPLE(isposinf, Bits, at::isposinf(a)),
      SAMPLE(isneginf, Bits, at::isneginf(a)),
      SAMPLE(isfinite, Bits, at::isfinite(a)),
      SAMPLE(where, Bits, at::where(mask, a, b)),
      SAMPLE(where, Bits, at::where(mask, a, 0.1)),
      SAMPLE(where, Bits, at::where(mask, 2, a)),
      SAMPLE(where, Bits, at::where(mask, 1.5, 0)),
      SAMPLE(where, Bits, at::where_out(c, mask, a, b)),
      SAMPLE(masked_fill, Bits, a.masked_fill(mask, 2.5)),
      SAMPLE(masked_fill, Bits, a.masked_fill(mask, -INFINITY)),
      SAMPLE(masked_fill, Bits, a.masked_fill_(mask, -1)),
      SAMPLE(masked_fill, Bits, a.masked_fill(mask, c.flatten()[0])),
      SAMPLE(masked_fill, Bits, b.masked_fill(mask, 1)),
      SAMPLE(masked_fill, Bits, at::index_put_(a, {mask}, a.new_ones({}))),
      SAMPLE(tril, Bits, a.tril()),
      SAMPLE(tril, Bits, a.tril_(-1)),
      SAMPLE(triu, Bits, a.triu(2)),
  };
}

std::vector<Sample> indexing() {
  return {
      SAMPLE(embedding, Bits, at::embedding(a, index)),
      SAMPLE(embedding, Bits, at::embedding(a, index.expand({2, -1}).t())),
      SAMPLE(index, Bits, a.index({index})),
      SAMPLE(index, Bits, a.index({Ellipsis, index - 2})),
      SAMPLE(index, Bits, a.index({index, index.unsqueeze(1)})),
      SAMPLE(index, Bits, a.index({index, Slice(), index})),
      SAMPLE(index, Bits, a.index({Slice(), index, index})),
      SAMPLE(index_select, Bits, a.index_select(0, index)),
      SAMPLE(index_select, Bits, a.index_select(-1, index)),
      SAMPLE(index_select, Bits, a.index_select(1, index[0])),
      SAMPLE(gather, Bits, a.gather(-1, mask.expand_as(a).to(at::kLong))),
      SAMPLE(gather, Bits, a.gather(0, index.expand({2, -1}))),
      SAMPLE(take_along_dim, Bits, a.take_along_dim(mask.to(at::kLong), 0)),
      SAMPLE(index_copy, Bits, a.index_copy_(-1, index, c.index_select(-1, index).flip(-1))),
      SAMPLE(index_copy, Bits, a.index_copy(0, index, c.index_select(0, index))),
      SAMPLE(index_put, Bits, a.index_put_({index}, c.index({index}).flip(0))),
      SAMPLE(index_put, Bits, a.index_put_({Ellipsis, index - 2}, a.new_ones({1}))),
      SAMPLE(index_put, Bits, a.index_put({index}, c[0])),
      SAMPLE(index_put, Bits, at::index_put_(a, {index, index}, c.flatten()[0])),
  };
}

std::vector<Sample> reductions() {
  return {
      SAMPLE(sum, Combined, a.sum()),
      SAMPLE(sum, Combined, a.sum(-1)),
      SAMPLE(sum, Combined, a.sum({0, 2}, true)),
      SAMPLE(sum, Combined, a.sum(0, false, at::kFloat)),
      SAMPLE(sum, Combined, a.sum(at::kInt)),
      SAMPLE(sum, Combined, a.sum(at::kBool)),
      SAMPLE(mean, Combined, a.mean()),
      SAMPLE(mean, Combined, a.mean(-1, true)),
      SAMPLE(mean, Combined, a.mean({0, 1})),
      SAMPLE(mean, Combined, a.mean(0, false, at::kDouble)),
      SAMPLE(mean, Combined, a.mean(at::kHalf)),
      SAMPLE(amax, Value, a.amax()),
      SAMPLE(amax, Value, a.amax({0, -1}, true)),
      SAMPLE(amin, Value, a.amin(-1)),
      SAMPLE(max, Value, a.max()),
      SAMPLE(max, Value, a.max(-1)),
      SAMPLE(max, Value, a.max(0, true)),
      SAMPLE(min, Value, a.min()),
      SAMPLE(min, Value, a.min(1)),
      SAMPLE(argmax, Bits, a.argmax()),
      SAMPLE(argmax, Bits, a.argmax(-1)),
      SAMPLE(argmax, Bits, a.argmax(std::nullopt, true)),
      SAMPLE(argmin, Bits, a.argmin(0, true)),
      SAMPLE(any, Bits, a.any()),
      SAMPLE(any, Bits, a.any(-1)),
      SAMPLE(any, Bits, a.any({0, 1}, true)),
      SAMPLE(all, Bits, a.all()),
      SAMPLE(all, Bits, a.all(0, true)),
      SAMPLE(var, Combined, a.var()),
      SAMPLE(var, Combined, a.var(-1)),
      SAMPLE(var, Combined, a.var({0, 1}, false, true)),
      SAMPLE(std, Combined, a.std(-1)),
      SAMPLE(std, Combined, a.std({0}, at::Scalar(0.5))),
      SAMPLE(var_mean, Combined, at::var_mean(no_inf(a), -1)),
      SAMPLE(std_mean, Combined, at::std_mean(no_inf(a), {0}, false, true)),
      SAMPLE(norm, Combined, a.norm()),
      SAMPLE(norm, Combined, a.norm(1, -1)),
      SAMPLE(norm, Combined, a.norm(2, {0}, true)),
      SAMPLE(norm, Combined, a.norm(3, {-1}, false, at::kDouble)),
      SAMPLE(linalg_vector_norm, Combined, at::linalg_vector_norm(a)),
      SAMPLE(linalg_vector_norm, Combined, at::linalg_vector_norm(a, INFINITY, -1)),
      SAMPLE(linalg_vector_norm, Combined, at::linalg_vector_norm(a, 0, 0, true)),
      SAMPLE(linalg_vector_norm, Combined, at::linalg_vector_norm(a, -1.5, -1)),
      SAMPLE(linalg_vector_norm, Combined, at::linalg_norm(a, 2, -1)),
      SAMPLE(cosine_similarity, Combined, at::cosine_similarity(a, c, -1)),
      SAMPLE(logsumexp, Staged, a.logsumexp(-1)),
      SAMPLE(logsumexp, Staged, a.logsumexp({0, 1}, true)),
      SAMPLE(softmax, Shares, a.softmax(-1)),
      SAMPLE(softmax, Shares, a.softmax(0)),
      SAMPLE(softmax, Shares, a.softmax(1, at::kFloat)),
      SAMPLE(softmax, Shares, at::_safe_softmax(a, -1)),
      SAMPLE(log_softmax, Staged, a.log_softmax(-1)),
      SAMPLE(log_softmax, Staged, a.log_softmax(0)),
      SAMPLE(cumsum, Combined, a.cumsum(-1)),
      SAMPLE(cumsum, Combined, a.cumsum(0)),
      SAMPLE(cumsum, Combined, a.cumsum(1, at::kFloat)),
      SAMPLE(cumsum, Combined, a.cumsum(-1, at::kChar)),
      SAMPLE(cumsum, Combined, a.cumsum_(-1)),
      SAMPLE(cumsum, Combined, (a.cumsum(-1) * c).cumsum(0)),
  };
}

// Eager cancels on equal elements, by more the smaller epsilon is. tests/norms.cpp holds wick to the true values there.
std::vector<Sample> norms() {
  return {
      SAMPLE(layer_norm, Combined, at::layer_norm(a, a.size(-1), row, row.flip(0), 0.01)),
      SAMPLE(layer_norm, Combined, at::layer_norm(a, {a.size(-2), a.size(-1)}, {}, {}, 0.01)),
      SAMPLE(layer_norm, Combined, at::layer_norm(a, a.size(-1), row.to(at::kFloat), {}, 0.01)),
      SAMPLE(layer_norm, Combined, at::native_layer_norm(no_inf(a), a.size(-1), {}, row, 0.1)),
      SAMPLE(rms_norm, Combined, at::rms_norm(a, a.size(-1), row, 1e-3)),
      SAMPLE(rms_norm, Combined, at::rms_norm(a, {a.size(-2), a.size(-1)})),
      SAMPLE(group_norm, Combined, at::group_norm(a, 2, channel, channel.flip(0), 0.1)),
      SAMPLE(group_norm, Combined, at::group_norm(a, 1, {}, {}, 0.1)),
      SAMPLE(instance_norm, Staged, at::instance_norm(a, channel, channel, {}, {}, true, 0.1, 0.1, false)),
      SAMPLE(instance_norm, Combined, at::instance_norm(a, {}, {}, channel, channel.abs(), false, 0.1, 0.1, false)),
      SAMPLE(batch_norm, Staged, at::batch_norm(a, channel, channel, channel, channel.abs(), false, 0.1, 0.1, false)),
      SAMPLE(batch_norm, Combined,
             at::batch_norm(a, {}, {}, channel.to(at::kFloat), channel.to(at::kFloat).abs(), false, 0.1, 0.1, false)),
      SAMPLE(batch_norm, Staged, at::batch_norm(a, channel, {}, {}, {}, true, 0.1, 0.1, false)),
      SAMPLE(batch_norm, Staged,
             at::_native_batch_norm_legit_no_training(a, {}, {}, channel, channel.abs(), 0.1, 0.1)),
  };
}

std::vector<Sample> pools() {
  return {
      SAMPLE(max_pool1d, Value, at::max_pool1d(a, 2)),
      SAMPLE(max_pool1d, Value, at::max_pool1d(a, 3, 2, 1, 2, true)),
      SAMPLE(max_pool1d, Value, at::max_pool1d_with_indices(a, 3, 1, 1)),
      SAMPLE(max_pool2d, Value, at::max_pool2d(a, 2)),
      SAMPLE(max_pool2d, Value, at::max_pool2d(a, 3, 2, 1)),
      SAMPLE(max_pool2d, Value, at::max_pool2d(a, {2, 3}, {1, 2}, {1, 0}, {2, 1}, true)),
      SAMPLE(max_pool2d, Value, at::max_pool2d(a, 9, 1, 4)),
      SAMPLE(max_pool2d, Value, at::max_pool2d_with_indices(a, 3, 2, 1, 1, true)),
      SAMPLE(max_pool2d, Value, at::max_pool2d_with_indices(a, 7, 3, 3)),
      SAMPLE(avg_pool1d, Combined, at::avg_pool1d(a, 2)),
      SAMPLE(avg_pool1d, Combined, at::avg_pool1d(a, 3, 2, 1, true, false)),
      SAMPLE(avg_pool2d, Combined, at::avg_pool2d(a, 2)),
      SAMPLE(avg_pool2d, Combined, at::avg_pool2d(a, 3, 2, 1, true)),
      SAMPLE(avg_pool2d, Combined, at::avg_pool2d(a, {2, 3}, 1, 1, false, false)),
      SAMPLE(avg_pool2d, Combined, at::avg_pool2d(a, 7, 2, 3, true, true, 5)),
      SAMPLE(adaptive_avg_pool1d, Combined, at::adaptive_avg_pool1d(a, 1)),
      SAMPLE(adaptive_avg_pool1d, Combined, at::adaptive_avg_pool1d(a, 3)),
      SAMPLE(adaptive_avg_pool2d, Combined, at::adaptive_avg_pool2d(a, {1, 1})),
      SAMPLE(adaptive_avg_pool2d, Combined, at::adaptive_avg_pool2d(a, {2, 7})),
      SAMPLE(adaptive_avg_pool2d, Combined, at::adaptive_avg_pool2d(a, {a.size(-2), 1})),
      SAMPLE(upsample_nearest1d, Bits, at::upsample_nearest1d(a, 7)),
      SAMPLE(upsample_nearest1d, Bits, at::upsample_nearest1d(a, std::nullopt, at::ArrayRef<double>{2.5})),
      SAMPLE(upsample_nearest2d, Bits, at::upsample_nearest2d(a, {5, 23})),
      SAMPLE(upsample_nearest2d, Bits, at::upsample_nearest2d(a, std::nullopt, at::ArrayRef<double>{2, 3})),
      SAMPLE(upsample_nearest2d, Bits, at::upsample_nearest2d(a, std::nullopt, at::ArrayRef<double>{1.1, 0.7})),
      SAMPLE(upsample_linear1d, Combined, at::upsample_linear1d(a, 7, false)),
      SAMPLE(upsample_bilinear2d, Combined, at::upsample_bilinear2d(a, {5, 23}, false)),
      SAMPLE(upsample_bilinear2d, Combined, at::upsample_bilinear2d(a, {1, 9}, true)),
      SAMPLE(upsample_bilinear2d, Combined,
             at::upsample_bilinear2d(a, std::nullopt, false, at::ArrayRef<double>{2, 2})),
      SAMPLE(upsample_bilinear2d, Combined,
             at::upsample_bilinear2d(a, std::nullopt, false, at::ArrayRef<double>{1.1, 0.7})),
  };
}

std::vector<Sample> products() {
  return {
      SAMPLE(linear, Combined, at::linear(a, weights({19, a.size(-1)}), weights({19}))),
      SAMPLE(linear, Combined, at::linear(a, weights({a.size(-1), 70}).t())),
      SAMPLE(linear, Combined, at::linear(a, row / 6)),
      SAMPLE(mm, Combined, a.mm(c.t())),
      SAMPLE(mm, Combined, a.t().mm(c)),
      SAMPLE(addmm, Combined, at::addmm(row, a.t(), c)),
      SAMPLE(addmm, Combined, at::addmm(c, a, weights({a.size(-1), a.size(-1)}), 0.5, -2)),
      SAMPLE(addmm, Combined, at::addmm(row, a.t(), c, 0)),
      SAMPLE(bmm, Combined, a.bmm(c.mT())),
      SAMPLE(baddbmm, Combined, at::baddbmm(row, a.mT(), c, 2, 0.25)),
      SAMPLE(matmul, Combined, a.matmul(c.mT())),
      SAMPLE(matmul, Combined, a.mT().matmul(c[0])),
      SAMPLE(matmul, Combined, weights({3, a.size(-2)}).matmul(a)),
      SAMPLE(mv, Combined, a.mv(row / 6)),
      SAMPLE(addmv, Combined, at::addmv(row, a.t(), weights({a.size(0)}), -1, 2)),
      SAMPLE(dot, Combined, a.dot(c / 6)),
      SAMPLE(outer, Ulps, a.outer(row)),
      SAMPLE(einsum, Combined, at::einsum("...ik,...jk->...ij", {a, c / 6})),
      SAMPLE(einsum, Combined, at::einsum("nqhd,nkhd->nhqk", {a, c / 6})),
      SAMPLE(scaled_dot_product_attention, Combined, at::scaled_dot_product_attention(a / 4, c, a)),
      SAMPLE(scaled_dot_product_attention, Combined,
             at::scaled_dot_product_attention(a / 4, c, c, {}, 0, true, 0.3)),
      SAMPLE(scaled_dot_product_attention, Combined,
             at::scaled_dot_product_attention(a / 4, c, c, a.narrow(-1, 0, 1).mT() < c.narrow(-1, 0, 1))),
      SAMPLE(scaled_dot_product_attention, Combined,
             at::scaled_dot_product_attention(a / 4, c, c, weights({a.size(-2), a.size(-2)}))),
      SAMPLE(scaled_dot_product_attention, Combined,
             at::scaled_dot_product_attention((a / 4).repeat({1, 2, 1, 1}), c, c, {}, 0, false, {}, true)),
  };
}

std::vector<Sample> convolutions() {
  return {
      SAMPLE(conv1d, Combined, at::conv1d(a, weights({5, a.size(-2), 3}), weights({5}), 1, 1)),
      SAMPLE(conv1d, Combined, at::conv1d(a, weights({18, a.size(-2), 2}), {}, 2, 3, 2)),
      SAMPLE(conv1d, Combined, at::conv1d(a, weights({a.size(-2), 1, 4}), {}, 1, 2, 1, a.size(-2))),
      SAMPLE(conv2d, Combined, at::conv2d(a, weights({19, a.size(-3), 1, 1}))),
      SAMPLE(conv2d, Combined, at::conv2d(a, weights({7, a.size(-3), 3, 3}), weights({7}), 1, 1)),
      SAMPLE(conv2d, Combined, at::conv2d(a, weights({4, a.size(-3), 2, 3}), {}, {2, 1}, {1, 2}, {1, 2})),
      SAMPLE(conv2d, Combined, at::conv2d(a, weights({3, a.size(-3), 3, 5}), {}, 1, "same")),
      SAMPLE(conv2d, Combined, at::conv2d(a, weights({6, a.size(-3) / 2, 3, 3}), weights({6}), 2, 2, 1, 2)),
      SAMPLE(conv2d, Combined, at::conv2d(a, weights({a.size(1), 1, 3, 3}), channel, 1, 2, 1, a.size(1))),
      SAMPLE(conv2d, Combined, at::conv2d(a, weights({2 * a.size(1), 1, 5, 5}), {}, 2, 3, 1, a.size(1))),
  };
}

std::vector<Sample> recurrent_and_fused() {
  return {
      SAMPLE(lstm, Combined, at::lstm(a.permute({1, 0, 2}), {weights({1, a.size(0), 5}), weights({1, a.size(0), 5})},
                                      gate_weights(4, a), true, 1, 0, false, false, false)),
      SAMPLE(gru, Combined, at::gru(a.permute({1, 0, 2}), weights({1, a.size(1), 5}), gate_weights(3, a),
                                    true, 1, 0, false, false, true)),
      SAMPLE(lstm_cell, Combined, at::lstm_cell(a, {weights({a.size(0), 5}), weights({a.size(0), 5})},
                                                weights({20, a.size(-1)}), weights({20, 5}))),
      SAMPLE(gru_cell, Combined, at::gru_cell(a, weights({a.size(0), 5}), weights({15, a.size(-1)}), weights({15, 5}),
                                              weights({15}), weights({15}))),
      SAMPLE(_native_multi_head_attention, Combined, fused_attention(no_inf(a) / 4)),
      SAMPLE(_transformer_encoder_layer_fwd, Combined, fused_layer(no_inf(a) / 4)),
  };
}
// clang-format on

}  // namespace

const std::vector<Family>& operator_families() {
  static const std::vector<Family> families{
      {"Views", views()},
      {"Copies", copies()},
      {"Factories", factories()},
      {"Arithmetic", arithmetic()},
      {"Functions", functions()},
      {"Activations", activations()},
      {"Masks", masks()},
      {"Indexing", indexing()},
      {"Reductions", reductions()},
      {"Norms", norms()},
      {"Pools", pools()},
      {"Products", products(), true},
      {"Convolutions", convolutions(), true},
      {"Recurrent and fused", recurrent_and_fused(), true},
  };
  return families;
}

}  // namespace wick::test
