// The steps that most models are made of.
#include "step_tools.h"

namespace wick::cliffs {
namespace {

class StepMaker : StepTools {
 public:
  using StepTools::StepTools;

  std::optional<Step> any() {
    using Kind = std::optional<Step> (StepMaker::*)();
    const Kind kind = random_.pick<Kind>(
        {&StepMaker::unary, &StepMaker::binary, &StepMaker::reduction, &StepMaker::norm, &StepMaker::movement,
         &StepMaker::indexing, &StepMaker::pool, &StepMaker::resize, &StepMaker::product, &StepMaker::convolution});
    return (this->*kind)();
  }

 private:
  std::optional<Step> unary() {
    switch (random_.below(12)) {
      case 0: return STEP("relu", x.relu());
      case 1: return STEP("gelu", at::gelu(x));
      case 2: return STEP("silu", at::silu(x));
      case 3: return STEP("sigmoid", x.sigmoid());
      case 4: return STEP("tanh", x.tanh());
      case 5: return STEP("exp", x.clamp(-20, 5).exp());
      case 6: return STEP("log", (x.abs() + 1).log());
      case 7: return STEP("sin", x.sin());
      case 8: return magnifying(STEP("cos of large values", (x * 3e5).cos()));
      case 9: return STEP("sqrt", x.abs().sqrt());
      case 10: return magnifying(STEP("bf16 and back", x.to(at::kBFloat16).to(at::kFloat)));
      default: return STEP("scale", x * 0.5);
    }
  }

  std::optional<Step> binary() {
    Ints sizes = sizes_;
    const bool broadcasts = random_.percent(50);
    for (int64_t& size : sizes) size = broadcasts && random_.percent(50) ? 1 : size;
    const Tensor other = random_tensor(sizes, random_);
    switch (random_.below(5)) {
      case 0: return STEP("mul", x * other, other);
      case 1: return STEP("maximum", x.maximum(other), other);
      case 2: return STEP("where", at::where(other > 0, x, other), other);
      default: return STEP("add", x + other, other);
    }
  }

  std::optional<Step> reduction() {
    const int64_t along = axis();
    const int64_t other = axis();
    const Ints axes = along == other || random_.percent(60) ? Ints{along} : Ints{along, other};
    switch (random_.below(9)) {
      case 0: return STEP("sum", x.sum(axes, true), axes);
      case 1: return STEP("less mean", x - x.mean(axes, true), axes);
      case 2: return STEP("amax", x.amax(axes, true), axes);
      case 3: return magnifying(STEP("argmax", x.argmax(along, true).to(at::kFloat), along));
      case 4: return STEP("var", x.var(axes, 0, true), axes);
      case 5: return STEP("cumsum", x.cumsum(along), along);
      case 6: return STEP("log_softmax", x.log_softmax(along), along);
      case 7: return STEP("norm", at::linalg_vector_norm(x, 2, axes, true), axes);
      default: return STEP("softmax", x.softmax(along), along);
    }
  }

  std::optional<Step> norm() {
    const int64_t kind = random_.below(4);
    if (kind < 2 || rank() < 3) {
      const Tensor gain = weight({sizes_.back()});
      if (kind % 2 == 0) return STEP("layer_norm", at::layer_norm(x, gain.sizes(), gain, gain));
      return STEP("rms_norm", at::rms_norm(x, gain.sizes(), gain, 1e-6));
    }
    const Tensor gain = weight({sizes_[1]});
    const Tensor variance = weight({sizes_[1]}).abs_();
    const int64_t groups = std::gcd(sizes_[1], random_.pick<int64_t>({1, 4, 8, 32, sizes_[1]}));
    if (kind == 2) return STEP("group_norm", at::group_norm(x, groups, gain, gain), groups);
    return STEP("batch_norm", at::batch_norm(x, gain, gain, gain, variance, false, 0.1, 1e-5, false));
  }

  std::optional<Step> movement() {
    const int64_t along = axis();
    const int64_t other = axis();
    const int64_t amount = random_.between(1, 3);
    switch (random_.below(10)) {
      case 0: return STEP("transposed copy", x.transpose(along, other).contiguous(), along, other);
      case 1: return STEP("transpose", x.transpose(along, other), along, other);
      case 2: return STEP("flip", x.flip(along), along);
      case 3: return STEP("roll", x.roll(amount, along), amount, along);
      case 4: return STEP("cat", at::cat({x, x}, along), along);
      case 5: return STEP("pad", at::pad(x, Ints(x.dim() > 1 ? 4 : 2, amount)), amount);
      case 6: return STEP("reflect", at::pad(x, Ints(x.dim() > 3 ? 4 : 2, amount), "reflect"), amount);
      case 7: return STEP("slice", x.slice(along, 1, INT64_MAX, amount), along, amount);
      case 8: return STEP("pixel_shuffle", at::pixel_shuffle(x, 2));
      default: return STEP("flatten", x.flatten(std::min(along, other), std::max(along, other)), along, other);
    }
  }

  std::optional<Step> indexing() {
    const int64_t along = axis();
    const int64_t picks = size_beside(count_ / sizes_[along], 2 * sizes_[along]);
    Ints sizes = sizes_;
    sizes[along] = picks;
    const auto positions = [&](const Ints& shape) { return at::randint(sizes_[along], shape); };
    switch (random_.below(4)) {
      case 0: {
        const Tensor index = positions({picks});
        return STEP("index_select", x.index_select(along, index), along, picks);
      }
      case 1: {
        const Tensor index = positions(sizes);
        return STEP("gather", x.gather(along, index), along, picks);
      }
      case 2: {
        c10::List<std::optional<Tensor>> indices;
        indices.resize(along);
        indices.push_back(positions({picks}));
        return STEP("index", at::index(x, indices), along, picks);
      }
      default: {
        const Tensor index = at::randperm(sizes_[along]).narrow(0, 0, picks).clone();
        const Tensor source = random_tensor(sizes, random_);
        return STEP("index_copy_", x.clone().index_copy_(along, index, source), along, source);
      }
    }
  }

  std::optional<Step> pool() {
    if (rank() < 3) return {};
    const int64_t taps = random_.pick({2, 2, 3, 3, 5});
    const auto stride = random_.pick<int64_t>({1, 2, taps});
    const int64_t padding = random_.percent(50) ? taps / 2 : 0;
    const int64_t cells = random_.pick({1, 1, 2, 7});
    switch (random_.below(5)) {
      case 0: return STEP("adaptive_avg_pool2d", at::adaptive_avg_pool2d(x, {cells, cells}), cells);
      case 1:
      case 2: return STEP("avg_pool2d", at::avg_pool2d(x, taps, stride, padding), taps, stride, padding);
      default: return STEP("max_pool2d", at::max_pool2d(x, taps, stride, padding), taps, stride, padding);
    }
  }

  std::optional<Step> resize() {
    const double scale = random_.pick({2.0, 2.0, 2.0, 4.0, 1.5, 0.5});
    if (rank() != 4 || static_cast<double>(count_) * scale * scale > kMostElements) return {};
    const std::vector scales{scale, scale};
    const bool aligns = random_.percent(30);
    if (random_.percent(50)) return STEP("nearest", at::upsample_nearest2d(x, std::nullopt, scales), scale);
    return STEP("bilinear", at::upsample_bilinear2d(x, std::nullopt, aligns, scales), scale, aligns);
  }

  std::optional<Step> product() {
    if (rank() < 2) return {};
    const int64_t depth = sizes_.back();
    const int64_t rows = count_ / depth;
    const int64_t batches = rows / sizes_[rank() - 2];
    const int64_t kind = random_.below(6);
    const int64_t columns = size_beside(std::max(rows, kind < 3 ? depth : batches * depth));
    if (kind < 3) {
      const Tensor matrix = weight({columns, depth});
      const Tensor bias = weight({columns});
      return costing(STEP("linear", at::linear(x, matrix, bias), columns), rows * columns, depth);
    }
    Ints sizes = sizes_;
    sizes[rank() - 2] = columns;
    if (kind == 3) {
      if (rank() != 4 || depth > 256) return {};
      const Tensor keys = random_tensor(sizes);
      return costing(STEP("attention", at::scaled_dot_product_attention(x, keys, keys), keys), 2 * rows * columns,
                     depth);
    }
    std::iter_swap(sizes.rbegin(), sizes.rbegin() + 1);
    const Tensor other = random_tensor(sizes, random_);
    return costing(STEP("matmul", x.matmul(other), other), rows * columns, depth);
  }

  std::optional<Step> convolution() {
    if (rank() < 3) return {};
    const int64_t channels = sizes_[1];
    const auto groups = random_.pick<int64_t>({1, 1, 1, 1, 1, channels, channels, std::gcd(channels, 4)});
    const int64_t pixels = count_ / channels;
    const int64_t taps = random_.pick({1, 1, 3, 3, 3, 5, 7});
    const int64_t stride = random_.pick({1, 1, 1, 2});
    const int64_t padding = random_.percent(70) ? taps / 2 : 0;
    const int64_t depth = channels / groups * taps * (rank() == 4 ? taps : 1);
    const int64_t filters = groups == channels && groups > 1
                                ? channels
                                : groups * size_beside(std::max(pixels, depth) * groups, 512 / groups);
    Ints sizes{filters, channels / groups};
    sizes.resize(rank(), taps);
    const Tensor kernel = weight(sizes);
    const Tensor bias = weight({filters});
    const Step step =
        rank() == 4 ? STEP("conv2d", at::conv2d(x, kernel, bias, stride, padding, 1, groups), kernel, stride, padding)
                    : STEP("conv1d", at::conv1d(x, kernel, bias, stride, padding, 1, groups), kernel, stride, padding);
    return costing(step, pixels * std::max<int64_t>(filters, 8) / stride, depth);
  }
};

}  // namespace

std::optional<Step> random_step(const Tensor& x, Random& random, std::vector<Tensor>& weights) {
  return random.percent(25) ? rarer_step(x, random, weights) : StepMaker(x, random, weights).any();
}

}  // namespace wick::cliffs
