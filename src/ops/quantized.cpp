// Products of weights that their owner has quantised.
#include "ops/products.h"

namespace wick::ops {
namespace {

// So many products of two bytes add up exactly in f32.
constexpr int64_t kExactDepth = 1024;
constexpr int64_t kMostIntegerDepth = 64 * kExactDepth;

void int_mm_shape(const Operands& args, Results& results) {
  const Tensor& a = args.tensor(0);
  const Tensor& b = args.tensor(1);
  require(a.dtype == Dtype::I8 && b.dtype == Dtype::I8 && a.rank() == 2 && b.rank() == 2 && a.sizes[1] == b.sizes[0]);
  require(!a.is_empty() && !b.is_empty() && a.sizes[1].fixed() <= kMostIntegerDepth);
  results.add(dense(Dtype::I32, {a.sizes[0], b.sizes[1]}));
}

void lower_int_mm(const Operands& args, Lowering& l) {
  const int64_t depth = args.tensor(0).sizes[1].fixed();
  std::vector<View> parts;
  for (int64_t first = 0; first < depth; first += kExactDepth) {
    const auto part_of = [&](int argument, int axis) {
      return View{l.view(argument).buffer,
                  narrowed(args.tensor(argument), axis, first, std::min(kExactDepth, depth - first))};
    };
    parts.push_back(multiply(l, part_of(0, 1), part_of(1, 0)));
  }
  l.define([&](const Index& index) {
    Value sum = l.constant(Dtype::I32, 0);
    for (const View& part : parts) sum = sum + cast(l.load(part, index), Dtype::I32);
    return sum;
  });
}

void int8_weight_shape(const Operands& args, Results& results) {
  const Tensor& input = args.tensor(0);
  const Tensor& weight = args.tensor(1);
  const Tensor& scales = args.tensor(2);
  require(input.rank() == 2 && weight.rank() == 2 && scales.rank() == 1 && !input.is_empty() && !weight.is_empty());
  require((input.dtype == Dtype::F32 || is_half(input.dtype)) && weight.dtype == Dtype::I8 &&
          scales.dtype == input.dtype);
  require(is_contiguous(input) && is_contiguous(weight) && is_contiguous(scales));
  require(weight.sizes[1] == input.sizes[1] && scales.sizes[0] == weight.sizes[0], "the sizes do not match");
  results.add(dense(input.dtype, {input.sizes[0], weight.sizes[0]}));
}

void lower_int8_weight(const Operands& /*args*/, Lowering& l) {
  const View sums = multiply(l, l.view(0), transposed(l.view(1)));
  l.define([&](const Index& index) { return l.load(sums, index) * widen(l.element(2, index)); });
}

}  // namespace

void add_quantized(Table& table) {
  table.add("_int_mm", int_mm_shape, lower_int_mm).weights = 1;
  table.add("_weight_int8pack_mm", int8_weight_shape, lower_int8_weight).weights = 1;
}

}  // namespace wick::ops
