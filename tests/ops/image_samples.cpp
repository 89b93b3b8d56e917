// Samples of the operators on images.
#include "sample_writing.h"

namespace wick::test {
namespace {

/// No two in a plane are equal, since eager's threads would race.
at::Tensor odd_places(const at::Tensor& image) {
  const int64_t area = image.size(-2) * image.size(-1);
  return (at::arange(area).flip(0) * 2 + 1).view({image.size(-2), image.size(-1)}).expand_as(image);
}

/// Points in and around an image or a volume.
at::Tensor grid_for(const at::Tensor& image) {
  std::vector<int64_t> sizes(std::max<int64_t>(image.dim(), 2), 3);
  sizes[0] = image.size(0);
  sizes.back() = std::ssize(sizes) - 2;
  return (at::arange(c10::multiply_integers(sizes)).mul(37).remainder(101).view(sizes) / 32 - 1.5)
      .to(image.scalar_type());
}

}  // namespace

// clang-format off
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
      SAMPLE(max_pool3d, Value, at::max_pool3d_with_indices(a, 3, 2, 1)),
      SAMPLE(max_pool3d, Value, at::max_pool3d(a, {1, 2, 2}, {}, 0, 1, true)),
      SAMPLE(avg_pool3d, Combined, at::avg_pool3d(a, {1, 2, 3}, 1, {0, 1, 1}, true, false)),
      SAMPLE(adaptive_avg_pool3d, Combined, at::adaptive_avg_pool3d(a, {2, 3, 2})),
      SAMPLE(adaptive_max_pool2d, Value, at::adaptive_max_pool2d(a, {2, 5})),
      SAMPLE(adaptive_max_pool2d, Value, at::adaptive_max_pool2d(a, {1, 1})),
      SAMPLE(adaptive_max_pool3d, Value, at::adaptive_max_pool3d(a, {3, 1, 2})),
      SAMPLE(max_unpool2d, Bits, at::max_unpool2d(a, odd_places(a), {2 * a.size(-2), a.size(-1)})),
      SAMPLE(im2col, Bits, at::im2col(a, {2, 3}, {1, 2}, {1, 2}, {2, 1})),
      SAMPLE(col2im, Bits, at::col2im(a.repeat_interleave(6, -2), {2, 2 * a.size(-1) - 1}, {2, 3}, {1, 1}, {0, 1}, {1, 2})),
  };
}

std::vector<Sample> resampling() {
  return {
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
      SAMPLE(upsample_nearest3d, Bits, at::upsample_nearest3d(a, {5, 3, 23})),
      SAMPLE(upsample_nearest3d, Bits, at::upsample_nearest3d(a, std::nullopt, at::ArrayRef<double>{2, 2, 1.5})),
      SAMPLE(_upsample_nearest_exact1d, Bits, at::_upsample_nearest_exact1d(a, {41})),
      SAMPLE(_upsample_nearest_exact2d, Bits, at::_upsample_nearest_exact2d(a, {7, 139})),
      SAMPLE(_upsample_nearest_exact2d, Bits, at::_upsample_nearest_exact2d(a, std::nullopt, at::ArrayRef<double>{2.5, 1.2})),
      SAMPLE(upsample_trilinear3d, Combined, at::upsample_trilinear3d(a, {5, 2, 23}, false)),
      SAMPLE(upsample_bicubic2d, Combined, at::upsample_bicubic2d(a, {5, 23}, false)),
      SAMPLE(upsample_bicubic2d, Combined, at::upsample_bicubic2d(a, {4, 3}, true)),
      SAMPLE(_upsample_bilinear2d_aa, Combined, at::_upsample_bilinear2d_aa(a, {3, 7}, false)),
      SAMPLE(_upsample_bilinear2d_aa, Combined, at::_upsample_bilinear2d_aa(a, {9, 2}, true)),
      SAMPLE(_upsample_bicubic2d_aa, Combined, at::_upsample_bicubic2d_aa(a, std::nullopt, false, at::ArrayRef<double>{1.7, 0.4})),
      SAMPLE(grid_sampler, Combined, at::grid_sampler(a, grid_for(a), 0, 0, false)),
      SAMPLE(grid_sampler, Combined, at::grid_sampler(a, grid_for(a), 0, 2, true)),
      SAMPLE(grid_sampler, Bits, at::grid_sampler(a, grid_for(a), 1, 1, false)),
      SAMPLE(grid_sampler, Combined, at::grid_sampler(a, grid_for(a), 2, 2, false)),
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
      SAMPLE(conv3d, Combined, at::conv3d(a, weights({17, a.size(-4), 3, 3, 3}), weights({17}), 1, 1)),
      SAMPLE(conv3d, Combined, at::conv3d(a, weights({6, a.size(-4) / 2, 2, 1, 3}), {}, {2, 1, 1}, {2, 0, 1}, {2, 1, 1}, 2)),
      SAMPLE(conv_transpose1d, Combined, at::conv_transpose1d(a, weights({a.size(-2), 9, 8}), weights({9}), 4, 2)),
      SAMPLE(conv_transpose1d, Combined, at::conv_transpose1d(a, weights({a.size(-2), 2, 3}), {}, 1, 0, 1, 1, 2)),
      SAMPLE(conv_transpose2d, Combined, at::conv_transpose2d(a, weights({a.size(-3), 16, 2, 2}), weights({16}), 2)),
      SAMPLE(conv_transpose2d, Combined, at::conv_transpose2d(a, weights({a.size(-3), 3, 3, 2}), {}, {2, 3}, {1, 0}, {1, 2}, 2, {1, 2})),
      SAMPLE(conv_transpose2d, Combined, at::conv_transpose2d(a, weights({a.size(1), 1, 4, 4}), channel, 2, 1, 0, a.size(1))),
      SAMPLE(conv_transpose3d, Combined, at::conv_transpose3d(a, weights({a.size(-4), 5, 3, 2, 1}), weights({5}), 2, {1, 0, 0})),
  };
}
// clang-format on

}  // namespace wick::test
