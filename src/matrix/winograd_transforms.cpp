#include "matrix/winograd_transforms.h"

#include <algorithm>
#include <bit>

#include "matrix/vector.h"

// NOLINTBEGIN(modernize-avoid-c-arrays,modernize-loop-convert): a template argument or auto would lose the alignment
namespace wick::matrix {

WICK_VECTORISED Spread transform_input(const std::array<const float*, kPlanes>& pixels, int64_t channels, float* planes,
                                       int64_t plane_step) {
  EightIntegers peak{};  // As integers, magnitudes are in order and NaN is the greatest.
  Eight mass{};
  for (int64_t channel = 0; channel < channels; channel += kEight) {
    Eight across[4][4];
#pragma GCC unroll 4
    for (int y = 0; y < 4; ++y) {
      Eight d[4];
      EightIntegers line{};
#pragma GCC unroll 4
      for (int x = 0; x < 4; ++x) {
        d[x] = EIGHT_FROM(pixels[4 * y + x] + channel);
        const EightIntegers magnitude = reinterpret_cast<EightIntegers>(d[x]) & INT32_MAX;
        line = x == 0 ? magnitude : (line > magnitude ? line : magnitude);
        if ((y == 1 || y == 2) && (x == 1 || x == 2)) mass += reinterpret_cast<Eight>(magnitude);
      }
      peak = peak > line ? peak : line;
      across[y][0] = d[0] - d[2];
      across[y][1] = d[1] + d[2];
      across[y][2] = d[2] - d[1];
      across[y][3] = d[1] - d[3];
    }
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      float* out = planes + x * plane_step + channel;
      EIGHT_AT(out) = across[0][x] - across[2][x];
      EIGHT_AT(out + 4 * plane_step) = across[1][x] + across[2][x];
      EIGHT_AT(out + 8 * plane_step) = across[2][x] - across[1][x];
      EIGHT_AT(out + 12 * plane_step) = across[1][x] - across[3][x];
    }
  }
  int32_t greatest = 0;
  float total = 0;
  for (int lane = 0; lane < kEight; ++lane) {
    greatest = std::max(greatest, int32_t{peak[lane]});
    total += mass[lane];
  }
  return {std::bit_cast<float>(greatest), total};
}

WICK_VECTORISED void transform_weights(const float* panel, int64_t channels, int64_t width, float* planes,
                                       int64_t plane_step) {
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t column = 0; column < width; column += kEight) {
      Eight down[4][3];
#pragma GCC unroll 3
      for (int x = 0; x < 3; ++x) {
        const float* taps = panel + (9 * channel + x) * width + column;
        down[0][x] = EIGHT_FROM(taps);
        down[3][x] = EIGHT_FROM(taps + 6 * width);
        down[1][x] = (down[0][x] + down[3][x] + EIGHT_FROM(taps + 3 * width)) * 0.5F;
        down[2][x] = (down[0][x] + down[3][x] - EIGHT_FROM(taps + 3 * width)) * 0.5F;
      }
      float* out = planes + channel * width + column;
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) {
        const Eight* g = down[y];
        EIGHT_AT(out) = g[0];
        EIGHT_AT(out + plane_step) = (g[0] + g[2] + g[1]) * 0.5F;
        EIGHT_AT(out + 2 * plane_step) = (g[0] + g[2] - g[1]) * 0.5F;
        EIGHT_AT(out + 3 * plane_step) = g[2];
        out += 4 * plane_step;
      }
    }
  }
}

WICK_VECTORISED void transform_sums(const float* planes, int64_t plane_step, int64_t patches, int64_t width,
                                    float* upper, float* lower) {
  for (int64_t patch = 0; patch < patches; ++patch) {
    for (int64_t column = 0; column < width; column += kEight) {
      Eight across[4][2];
      const float* m = planes + patch * width + column;
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) {
        Eight* line = across[y];
        line[0] = EIGHT_FROM(m) + EIGHT_FROM(m + plane_step) + EIGHT_FROM(m + 2 * plane_step);
        line[1] = EIGHT_FROM(m + plane_step) - EIGHT_FROM(m + 2 * plane_step) - EIGHT_FROM(m + 3 * plane_step);
        m += 4 * plane_step;
      }
#pragma GCC unroll 2
      for (int x = 0; x < 2; ++x) {
        const int64_t place = (2 * patch + x) * width + column;
        EIGHT_AT(upper + place) = across[0][x] + across[1][x] + across[2][x];
        EIGHT_AT(lower + place) = across[1][x] - across[2][x] - across[3][x];
      }
    }
  }
}

}  // namespace wick::matrix
// NOLINTEND(modernize-avoid-c-arrays,modernize-loop-convert)
