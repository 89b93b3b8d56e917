// The three linear maps of F(2x2, 3x3), on eight channels at a time. A transformed patch is one element in each of 16
// planes, which lie `plane_step` apart.
#pragma once

#include <array>
#include <cstdint>

namespace wick::matrix {

constexpr int64_t kPlanes = 16;
/// Far enough from overflow that no intermediate can reach it.
constexpr float kGreatestMagnitude = 0x1p40F;

/// What the input of a patch is like.
struct Spread {
  float peak;  // The greatest magnitude, or NaN.
  float mass;  // The sum of the magnitudes in the four pixels that every result of the patch sees.
};

Spread transform_input(const std::array<const float*, kPlanes>& pixels, int64_t channels, float* planes,
                       int64_t plane_step);

/// From a panel with nine rows for each channel, to planes with one.
void transform_weights(const float* panel, int64_t channels, int64_t width, float* planes, int64_t plane_step);

/// Each patch has a row of `width` sums in each plane, and gives two such rows in each of two lines.
void transform_sums(const float* planes, int64_t plane_step, int64_t patches, int64_t width, float* upper,
                    float* lower);

}  // namespace wick::matrix
