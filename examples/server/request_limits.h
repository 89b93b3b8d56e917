// What one request may hold. A text's length is limited by the model.
#pragma once

#include <cstddef>

namespace server {

constexpr size_t kMostBodyBytes = 1 << 20;
constexpr int kMostNesting = 8;
constexpr size_t kMostJsonValues = 4096;
constexpr size_t kMostInputs = 128;

// For a model from a file.
constexpr size_t kMostTensorBodyBytes = 16 << 20;
constexpr int kMostTensorNesting = 12;
constexpr size_t kMostTensorValues = 4 << 20;
constexpr size_t kMostTensorObjects = 256;

}  // namespace server
