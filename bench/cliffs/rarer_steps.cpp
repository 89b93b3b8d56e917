// The steps of generators, recommenders, video models and samplers.
#include "step_tools.h"

namespace wick::cliffs {
namespace {

class RarerStepMaker : StepTools {
 public:
  using StepTools::StepTools;

  std::optional<Step> any() {
    using Self = RarerStepMaker;
    using Kind = std::optional<Step> (Self::*)();
    const Kind kind = random_.pick<Kind>({&Self::function, &Self::order, &Self::scan, &Self::scatter, &Self::resample,
                                          &Self::volume, &Self::transposed});
    return (this->*kind)();
  }

 private:
  std::optional<Step> function() {
    switch (random_.below(10)) {
      case 0: return magnifying(STEP("tan", x.tan()));
      case 1: return STEP("atan", x.atan());
      case 2: return magnifying(STEP("acos", x.clamp(-1, 1).acos()));
      case 3: return STEP("asinh", x.asinh());
      case 4: return STEP("log10", (x.abs() + 1).log10());
      case 5: return STEP("erfc", x.erfc());
      case 6: return STEP("lgamma", (x.abs() + 0.5).lgamma());
      case 7: return STEP("atan2", x.atan2(x + 1));
      case 8: return STEP("i0e", at::special_i0e(x));
      default: return STEP("logaddexp", x.logaddexp(-x));
    }
  }

  std::optional<Step> order() {
    const int64_t along = random_.percent(70) ? rank() - 1 : axis();
    const int64_t count = random_size(random_, std::min<int64_t>(sizes_[along], 100));
    const Tensor bounds = at::linspace(-2, 2, random_size(random_, 1000));
    switch (random_.below(5)) {
      case 0: return STEP("sort", std::get<0>(x.sort(along)), along);
      case 1: return STEP("median", std::get<0>(x.median(along, true)), along);
      case 2: return magnifying(STEP("bucketize", at::bucketize(x.contiguous(), bounds).to(at::kFloat), bounds));
      default: return STEP("topk", std::get<0>(x.topk(count, along)), count, along);
    }
  }

  std::optional<Step> scan() {
    const int64_t along = axis();
    switch (random_.below(4)) {
      case 0: return STEP("prod", (x * 1e-4 + 1).prod(along, true), along);
      case 1: return STEP("cumprod", (x * 1e-4 + 1).cumprod(along), along);
      case 2: return STEP("cummax", std::get<0>(x.cummax(along)), along);
      default: return STEP("mse_loss", x * at::mse_loss(x, x.relu()));
    }
  }

  std::optional<Step> scatter() {
    const int64_t along = axis();
    const Tensor slices = at::randint(sizes_[along], {sizes_[along]});
    const int64_t kind = random_.below(5);
    if (kind == 0) return STEP("index_add", x.index_add(along, slices, x), along);
    if (kind == 1) {
      if (rank() != 2) return {};
      const int64_t bag = random_size(random_, 100);
      const int64_t bags = size_beside(sizes_[1] * bag);
      const Tensor rows = at::randint(sizes_[0], {bags * bag});
      const Tensor starts = at::arange(bags) * bag;
      const int64_t mode = random_.pick({0, 0, 1, 2});
      return STEP("embedding_bag", std::get<0>(at::embedding_bag(x.contiguous(), rows, starts, false, mode)), bags, bag,
                  mode);
    }
    const Tensor index = at::randint(sizes_[along], sizes_);
    if (kind == 2) return STEP("scatter", x.scatter(along, index, x), along);
    if (kind == 3) return STEP("scatter_add", x.scatter_add(along, index, x), along);
    return STEP("scatter_reduce", x.scatter_reduce(along, index, x, "amax"), along);
  }

  std::optional<Step> resample() {
    const double scale = random_.pick({2.0, 1.5, 0.5, 0.3});
    if (rank() != 4 || count_ * 9 > kMostElements) return {};
    const std::vector scales{scale, scale};
    const int64_t cells = random_.pick({1, 2, 7});
    const Tensor grid = at::rand({sizes_[0], sizes_[2], sizes_[3], 2}) * 2.2 - 1.1;
    switch (random_.below(6)) {
      case 0: return STEP("bicubic", at::upsample_bicubic2d(x, std::nullopt, false, scales), scale);
      case 1: return STEP("antialiased", at::_upsample_bilinear2d_aa(x, std::nullopt, false, scales), scale);
      case 2: return STEP("nearest-exact", at::_upsample_nearest_exact2d(x, std::nullopt, scales), scale);
      case 3: return STEP("grid_sample", at::grid_sampler(x, grid, 0, 0, false));
      case 4: return STEP("adaptive_max_pool2d", std::get<0>(at::adaptive_max_pool2d(x, {cells, cells})), cells);
      default: return STEP("unfold", at::im2col(x, {3, 3}, {1, 1}, {1, 1}, {cells, cells}), cells);
    }
  }

  /// The images of a tensor become slices, of which each volume has a few.
  std::optional<Step> volume() {
    if (rank() != 4 || sizes_[1] < 4) return {};
    const int64_t depth = std::gcd(sizes_[1], 8);
    const int64_t channels = sizes_[1] / depth;
    const auto as_volume = [=](const Tensor& x) { return x.contiguous().unflatten(1, {channels, depth}); };
    switch (random_.below(5)) {
      case 0: return STEP("max_pool3d", at::max_pool3d(as_volume(x), 2).flatten(1, 2), depth);
      case 1: return STEP("avg_pool3d", at::avg_pool3d(as_volume(x), 3, 2, 1).flatten(1, 2), depth);
      case 2:
        if (count_ * 8 > kMostElements) return {};
        return STEP("trilinear",
                    at::upsample_trilinear3d(as_volume(x), std::nullopt, false, std::vector(3, 2.0)).flatten(1, 2),
                    depth);
      default: {
        const int64_t filters = size_beside(count_ / channels, 64);
        const Tensor kernel = weight({filters, channels, 3, 3, 3});
        return costing(STEP("conv3d", at::conv3d(as_volume(x), kernel, {}, 1, 1).flatten(1, 2), kernel),
                       count_ * std::max<int64_t>(filters, 8), 27);
      }
    }
  }

  std::optional<Step> transposed() {
    if (rank() < 3) return {};
    const int64_t stride = rank() == 3 ? random_.pick({2, 4, 8}) : 2;
    const auto taps = random_.pick<int64_t>({stride, stride + 1, 2 * stride, 2 * stride});
    const int64_t padding = (taps - stride + 1) / 2;
    const int64_t window = taps * (rank() == 4 ? taps : 1);
    const int64_t filters = size_beside(std::max(count_ / sizes_[1], sizes_[1]) * window, 256);
    Ints sizes{sizes_[1], filters};
    sizes.resize(rank(), taps);
    const Tensor kernel = weight(sizes);
    const Tensor bias = weight({filters});
    const Step step =
        rank() == 4 ? STEP("conv_transpose2d", at::conv_transpose2d(x, kernel, bias, stride, padding), kernel)
                    : STEP("conv_transpose1d", at::conv_transpose1d(x, kernel, bias, stride, padding), kernel, stride);
    return costing(step, count_ * std::max<int64_t>(filters, 8), window);
  }
};

}  // namespace

std::optional<Step> rarer_step(const Tensor& x, Random& random, std::vector<Tensor>& weights) {
  return RarerStepMaker(x, random, weights).any();
}

}  // namespace wick::cliffs
