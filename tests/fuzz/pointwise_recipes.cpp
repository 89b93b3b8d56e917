// Arithmetic, functions, activations and masks, each also in place and with out=.
#include <array>

#include "recipes.h"

namespace wick::fuzz {
namespace {

using enum Accuracy;

struct Pointwise {
  const char* op;
  Accuracy accuracy;
  bool has_in_place = true;
  const char* out = nullptr;  // The overload that takes out=.
};

constexpr auto kArithmetic = std::to_array<Pointwise>({
    {"neg", Rounded, true, "out"},
    {"abs", Rounded},
    {"square", Rounded},
    {"relu", Extremum},
    {"relu6", Extremum},
    {"reciprocal", Quotient, true, "out"},
    {"sign", Stepwise},
    {"floor", Stepwise, true, "out"},
    {"ceil", Stepwise},
    {"round", Stepwise},
    {"trunc", Stepwise},
    {"isnan", Stepwise, false},
    {"logical_not", Stepwise},
    {"bitwise_not", Stepwise},
});

constexpr auto kFunctions = std::to_array<Pointwise>({
    {"exp", Function, true, "out"},
    {"expm1", Function},
    {"log", Function},
    {"log1p", Function},
    {"sqrt", Function},
    {"rsqrt", Function},
    {"sin", Function},
    {"cos", Function},
    {"sinh", Function},
    {"cosh", Function},
    {"tanh", Function, true, "out"},
    {"erf", Function},
    {"sigmoid", Function, true, "out"},
    {"gelu", Composed},
    {"silu", Composed},
    {"mish", Composed},
    {"elu", Composed},
    {"selu", Composed},
    {"hardswish", Composed},
    {"hardsigmoid", Composed},
    {"softplus", Composed, false},
    {"log_sigmoid", Composed, false},
});

constexpr auto kCommonBinary = std::to_array<Pointwise>({
    {"add.Tensor", Rounded, true, "out"},
    {"add.Tensor", Rounded},
    {"sub.Tensor", Rounded, true, "out"},
    {"mul.Tensor", Rounded, true, "out"},
    {"div.Tensor", Quotient, true, "out"},
    {"maximum", Extremum, false, "out"},
    {"minimum", Extremum, false},
});

constexpr auto kComparisons = std::to_array<const char*>({"eq", "ne", "lt", "le", "gt", "ge"});

std::string name_of(const std::string& op) { return op.substr(0, op.find('.')); }

void emit_form(Builder& b, const Pointwise& form, Arguments arguments) {
  Statement statement{.op = form.op, .accuracy = form.accuracy, .arguments = std::move(arguments)};
  const int64_t variant = b.below(100);
  if (variant < 16 && form.has_in_place) {
    statement.op.insert(name_of(form.op).size(), "_");
  } else if (variant >= 90 && form.out != nullptr) {
    statement.op = name_of(form.op) + "." + form.out;
    const auto& first = std::get<Value>(statement.arguments[0]);
    statement.out = b.shaped(first.sizes, b.percent(80) ? first.dtype : b.dtype());
  }
  statement.is_write = statement.op != form.op;
  if (statement.is_write) statement.functional = form.op;
  b.emit(std::move(statement));
}

/// Applies the .Tensor or the .Scalar overload.
void apply_binary(Builder& b, const std::string& name, Accuracy accuracy, const Value& x) {
  if (b.percent(50)) {
    emit_form(b, {(name + ".Tensor").c_str(), accuracy}, {x, b.partner(x, false)});
  } else {
    emit_form(b, {(name + ".Scalar").c_str(), accuracy}, {x, b.number(x.dtype)});
  }
}

void unary(Builder& b, const Pointwise& form) { emit_form(b, form, {b.any()}); }

void comparison(Builder& b) {
  const Value x = b.any();
  apply_binary(b, b.pick(kComparisons), Stepwise, x);
}

void binary(Builder& b) {
  const Value x = b.any();
  const Value y = b.partner(x, false);
  const Pointwise& form = b.pick(kCommonBinary);
  emit_form(b, form, b.percent(60) ? Arguments{x, y} : Arguments{y, x});
}

void with_scalar(Builder& b) {
  const Value x = b.any();
  const auto form = b.pick<Pointwise>({{"add.Scalar", Rounded},
                                       {"sub.Scalar", Rounded},
                                       {"mul.Scalar", Rounded},
                                       {"div.Scalar", Quotient},
                                       {"rsub.Scalar", Rounded, false},
                                       {"clamp_min", Extremum},
                                       {"clamp_max", Extremum}});
  emit_form(b, form, {x, b.number(x.dtype)});
}

void update_part(Builder& b) {
  const Value x = random_part(b, b.any());
  const std::string name = b.pick({"add", "mul", "sub"});
  b.emit({.op = name + "_.Tensor",
          .accuracy = Rounded,
          .arguments = {x, b.partner(x, true)},
          .functional = name + ".Tensor",
          .is_write = true});
}

void divide(Builder& b) {
  const Value x = b.any();
  const Value y = b.partner(x, false);
  if (!is_real(x.dtype) && !is_real(y.dtype) && b.has_zero(y) && b.percent(15)) b.expect_failure();
  // Eager traps on the least integer over -1 when it truncates, so that mode takes reals or a positive scalar.
  switch (b.below(6)) {
    case 0: emit_form(b, {"remainder.Tensor", Stepwise}, {x, y}); break;
    case 1: emit_form(b, {"floor_divide", Stepwise, false}, {x, y}); break;
    case 2: emit_form(b, {"div.Tensor_mode", Stepwise}, {x, y, is_real(x.dtype) ? "trunc" : "floor"}); break;
    case 3:
      emit_form(b, {"div.Scalar_mode", Stepwise}, {x, Number{b.between(1, 7)}, b.pick({"trunc", "floor"})});
      break;
    case 4: emit_form(b, {"fmod.Scalar", Stepwise}, {x, Number{b.between(1, 7)}}); break;
    default: emit_form(b, {"remainder.Scalar", Stepwise}, {x, b.number(x.dtype)});
  }
}

void power(Builder& b) {
  const Value x = b.any();
  if (b.percent(20)) return emit_form(b, {"pow.Tensor_Tensor", Function, false}, {x, b.partner(x, false)});
  const Number exponent = b.percent(50) ? Number{b.between(0, 4)} : Number{b.pick({0.5, -0.5, -1.0, -2.0, 1.5, 2.0})};
  emit_form(b, {"pow.Tensor_Scalar", Function, false}, {x, exponent});
}

void ternary(Builder& b) {
  const Value x = b.any();
  const auto other = [&] { return b.partner(x, true, x.dtype); };
  switch (b.below(6)) {
    case 0: emit_form(b, {"addcmul", Composed, true, "out"}, {x, other(), other(), Number{b.between(1, 3)}}); break;
    case 1: emit_form(b, {"lerp.Tensor", Composed}, {x, other(), other()}); break;
    case 2: emit_form(b, {"lerp.Scalar", Composed}, {x, other(), Number{b.pick({0.25, 0.7})}}); break;
    case 3:
      emit_form(b, {b.pick({"add.Tensor", "sub.Tensor"}), Composed}, {x, other(), Number{b.between(2, 3)}});
      break;
    case 4: emit_form(b, {"clamp.Tensor", Extremum}, {x, other(), other()}); break;
    default: emit_form(b, {"clamp", Extremum, true, "out"}, {x, b.number(x.dtype), b.number(x.dtype)});
  }
}

void activate(Builder& b) {
  const Value x = b.real(1);
  switch (b.below(5)) {
    case 0: emit_form(b, {"gelu", Composed}, {x, "tanh"}); break;
    case 1: emit_form(b, {"leaky_relu", Composed}, {x, Number{0.2}}); break;
    case 2: emit_form(b, {"hardtanh", Extremum}, {x, Number{-0.5}, Number{2.0}}); break;
    case 3: b.call("prelu", Composed, {x, b.shaped({x.rank() > 1 ? x.size(1) : 1}, x.dtype)}); break;
    default: b.call("glu", Composed, {x, b.axis(x)});
  }
}

void logic(Builder& b) {
  const Value x = b.any();
  if (!is_real(x.dtype)) return apply_binary(b, b.pick({"bitwise_and", "bitwise_or", "bitwise_xor"}), Stepwise, x);
  emit_form(b, {b.pick({"logical_and", "logical_or", "logical_xor"}), Stepwise}, {x, b.partner(x, false)});
}

void choose(Builder& b) {
  const Value x = b.any();
  const Value mask = random_mask(b, x);
  switch (b.below(4)) {
    case 0: b.move("masked_fill.Scalar", {x, mask, b.number(x.dtype)}); break;
    case 1: b.write("masked_fill_.Scalar", {x, mask, b.number(x.dtype)}); break;
    default: b.move("where.self", {mask, x, b.partner(x, false)});
  }
}

}  // namespace

Value random_mask(Builder& b, const Value& x) {
  if (b.percent(50)) return selector(b.partner(x, true, Dtype::Bool));
  const Value y = b.partner(x, true);
  return selector(b.call(std::string(b.pick(kComparisons)) + ".Scalar", Stepwise, {y, b.number(y.dtype)}));
}

std::span<const Recipe> pointwise_recipes() {
  static constexpr auto kRecipes = std::to_array<Recipe>({
      {14, [](Builder& b) { unary(b, b.pick(kArithmetic)); }},
      {16, [](Builder& b) { unary(b, b.pick(kFunctions)); }},
      {5, comparison},
      {40, binary},
      {14, with_scalar},
      {8, update_part},
      {4, divide},
      {2, power},
      {5, ternary},
      {3, activate},
      {3, logic},
      {7, choose},
  });
  return kRecipes;
}

}  // namespace wick::fuzz
