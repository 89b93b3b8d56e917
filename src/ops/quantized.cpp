// Products of weights that their owner has quantised.
#include "ops/products.h"
#include "ops/reducer.h"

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

/// The exact product of two matrices of int8, in i32.
Element multiply_bytes(Lowering& l, const View& left, const View& right, Sums sums) {
  const int64_t depth = left.layout.sizes[1].fixed();
  const int64_t most = sums == Sums::OfSevenBits ? 2 * kExactDepth : kExactDepth;
  std::vector<View> parts;
  for (int64_t first = 0; first < depth; first += most) {
    const auto part_of = [&](const View& whole, int axis) {
      return View{whole.buffer, narrowed(whole.layout, axis, first, std::min(most, depth - first))};
    };
    parts.push_back(multiply(l, part_of(left, 1), part_of(right, 0), sums));
  }
  return [&l, parts](const Index& index) {
    Value sum = l.constant(Dtype::I32, 0);
    for (const View& part : parts) sum = sum + cast(l.load(part, index), Dtype::I32);
    return sum;
  };
}

void lower_int_mm(const Operands& /*args*/, Lowering& l) {
  l.define(multiply_bytes(l, l.view(0), l.view(1), Sums::Any));
}

void int8_weight_shape(const Operands& args, Results& results) {
  const Tensor& input = args.tensor(0);
  const Tensor& weight = args.tensor(1);
  const Tensor& scales = args.tensor(2);
  require(input.rank() == 2 && weight.rank() == 2 && scales.rank() == 1 && !input.is_empty() && !weight.is_empty());
  require(is_f32_or_half(input.dtype) && weight.dtype == Dtype::I8 && scales.dtype == input.dtype);
  require(is_contiguous(input) && is_contiguous(weight) && is_contiguous(scales));
  require(weight.sizes[1] == input.sizes[1] && scales.sizes[0] == weight.sizes[0], "the sizes do not match");
  results.add(dense(input.dtype, {input.sizes[0], weight.sizes[0]}));
}

void lower_int8_weight(const Operands& /*args*/, Lowering& l) {
  const View sums = multiply(l, l.view(0), transposed(l.view(1)));
  l.define([&](const Index& index) { return l.load(sums, index) * widen(l.element(2, index)); });
}

void int4_weight_shape(const Operands& args, Results& results, int64_t block) {
  const Tensor& input = args.tensor(0);
  const Tensor& weight = args.tensor(1);
  const Tensor& scales = args.tensor(3);
  require(block != 0, "this LibTorch packs four bits in another way");
  require(input.rank() == 2 && weight.rank() == 2 && scales.rank() == 3 && !input.is_empty() && !weight.is_empty());
  require(is_f32_or_half(input.dtype) && weight.dtype == Dtype::U8 && scales.dtype == input.dtype);
  require(is_contiguous(input) && is_contiguous(weight) && is_contiguous(scales));
  const int64_t group = args.size(2).fixed();
  const int64_t columns = weight.sizes[0].fixed();
  const int64_t depth = 2 * weight.sizes[1].fixed();
  require((group == 32 || group == 64 || group == 128 || group == 256) && columns % 16 == 0);
  require(
      input.sizes[1] == depth && scales.sizes[0] * group == depth && scales.sizes[1] == columns && scales.sizes[2] == 2,
      "the sizes do not match");
  results.add(dense(input.dtype, {input.sizes[0], columns}));
}

void lower_int4_weight(const Operands& args, Lowering& l, int64_t block) {
  View nibbles = l.view(1);
  nibbles.layout.sizes = {args.tensor(0).sizes[1], l.result().sizes[1]};
  nibbles.layout.strides = {0, 0};
  const View sums = l.allocate(dense(Dtype::F32, l.result().sizes));
  l.multiply({.target = sums,
              .left = l.widened(l.view(0)),
              .right = nibbles,
              .form = {.right = {.panel_columns = block, .group = args.size(2).fixed()}},
              .scales = l.view(3)});
  l.define([&](const Index& index) { return l.load(sums, index); });
}

// The tracer gives the packed parameters of a dynamically quantised layer as a list of these.
enum Unpacked : uint8_t { kBytes, kScales, kColumnSums, kBias };

void dynamic_shape(const Operands& args, Results& results) {
  const Tensor& input = args.tensor(0);
  const Tensor& weight = args.tensor_with_id(args.list(1)[kBytes]);
  require(args.is_set(2), "without reduce_range, LibTorch's sums may saturate");
  require(input.dtype == Dtype::F32 && input.rank() >= 2 && !input.is_empty() && !weight.is_empty());
  require(input.sizes.back() == weight.sizes[1] && weight.sizes[1].fixed() <= kMostIntegerDepth);
  if (args.list(1)[kBias] != kNoTensor) {
    const Tensor& bias = args.tensor_with_id(args.list(1)[kBias]);
    require(bias.dtype == Dtype::F32 && bias.rank() == 1 && bias.sizes[0] == weight.sizes[0]);
  }
  Sizes sizes = input.sizes;
  sizes.back() = weight.sizes[0];
  results.add(dense(Dtype::F32, sizes));
}

/// The grid of 128 values onto which eager rounds a whole tensor. It spans the tensor's values and zero.
struct Grid {
  static constexpr int kSteps = 127;
  static constexpr float kLeastStep = 6.1e-5F;

  Grid(Lowering& l, const View& input) {
    const Reducer all(input.layout, AxisSet((1U << input.layout.rank()) - 1));
    const auto extreme = [&](ir::Op reduction) {
      const Element value = all.reduce(l, reduction, [&](const Index& index) { return l.load(input, index); });
      return l.temporary({}, [&](const Index& index) { return value(all.full_index(index)); });
    };
    const View least = extreme(ir::Op::Least);
    const View greatest = extreme(ir::Op::Greatest);
    l.stop_if_any({}, [&](const Index&) { return is_nan(l.load(least, {}) * 0 + l.load(greatest, {}) * 0); });
    const auto low = [&] { return lesser(0, l.load(least, {})); };
    const auto natural_step = [&] {
      return (cast(greater(0, l.load(greatest, {})), Dtype::F64) - cast(low(), Dtype::F64)) / kSteps;
    };
    step = l.stored({}, [&](const Index&) { return cast(greater(natural_step(), kLeastStep), Dtype::F32); });
    zero = l.stored({}, [&](const Index&) {
      const Value natural = natural_step();
      const Value stretch = kLeastStep / greater(cast(natural, Dtype::F32), std::numeric_limits<float>::min());
      const Value start = cast(select(natural < kLeastStep, low() * stretch, low()), Dtype::F64);
      return cast(lesser(round(-start / greater(natural, kLeastStep), ir::Rounding::Nearest), kSteps), Dtype::F32);
    });
  }

  View step;
  View zero;  // The steps from its start to zero.
};

void lower_dynamic(const Operands& args, Lowering& l, bool rectifies) {
  constexpr int kMiddle = 64;  // A value that is rounded up at both ends of the grid lands one step past it.
  const auto parameter = [&](Unpacked which) { return l.view_with_id(args.list(1)[which]); };
  const View input = l.view(0);
  const Grid grid(l, input);
  const View rounded = l.temporary(input.layout.sizes, [&](const Index& index) {
    const Value steps = round(l.load(input, index) * (1 / l.load(grid.step, {})), ir::Rounding::Nearest);
    return greater(steps + (l.load(grid.zero, {}) - kMiddle), -kMiddle);
  });
  const Element sums = multiply_bytes(l, as_matrix(rounded), transposed(parameter(kBytes)), Sums::OfSevenBits);
  l.define([&](const Index& index) {
    const Value shift = (kMiddle - cast(l.load(grid.zero, {}), Dtype::I32)) * l.load(parameter(kColumnSums), index);
    const Value sum = cast(sums(index) + shift, Dtype::F32);
    const Value scale = l.load(grid.step, {}) * l.load(parameter(kScales), index);
    const Value value =
        args.list(1)[kBias] == kNoTensor ? sum * scale : fma(sum, scale, l.load(parameter(kBias), index));
    return rectifies ? greater(0, value) : value;
  });
}

}  // namespace

void add_quantized(Table& table) {
  table.add("_int_mm", int_mm_shape, lower_int_mm).weights = 1;
  table.add("_weight_int8pack_mm", int8_weight_shape, lower_int8_weight).weights = 1;
  const int64_t block = table.traits.nibble_block;
  table.add(
      "_weight_int4pack_mm_for_cpu",
      [=](const Operands& args, Results& results) { int4_weight_shape(args, results, block); },
      [=](const Operands& args, Lowering& l) { lower_int4_weight(args, l, block); });
  table.add("quantized::linear_dynamic", dynamic_shape,
            [](const Operands& args, Lowering& l) { lower_dynamic(args, l, false); });
  table.add("quantized::linear_relu_dynamic", dynamic_shape,
            [](const Operands& args, Lowering& l) { lower_dynamic(args, l, true); });
}

}  // namespace wick::ops
