// The functions that make the workloads of the catalog.
#pragma once

#include <array>
#include <cstdint>

#include "workload.h"

namespace wick::bench {

struct Image {
  int64_t height;
  int64_t width;
};

/// A workload measured on make_inputs(sizes[0]). The other two sizes teach wick what varies.
template <class Size = int64_t, class MakeInputs>
Workload at_sizes(const std::array<Size, 3>& sizes, const MakeInputs& make_inputs, const Function& function) {
  return {.function = function,
          .inputs = make_inputs(sizes[0]),
          .other_inputs = {make_inputs(sizes[1]), make_inputs(sizes[2])}};
}

// programs.cpp
Workload tiny_chain();
Workload bias_gelu(int64_t rows, int64_t width);
Workload rmsnorm();
Workload softmax();
Workload rotary();
Workload preprocess();
Workload planar_guidance();
Workload break_every_op();
Workload nothing_to_compile();

// models.cpp
Workload mlp();
Workload lstm();
Workload bert(int64_t length);
Workload resnet18();
Workload decode();

// vision.cpp
Workload unet();
Workload vocoder();
Workload dlrm();
Workload detector();

// stock.cpp
Workload stock_lstm();
Workload stock_gru();
Workload stock_encoder();
Workload python_encoder();
Workload depthwise_network();

}  // namespace wick::bench
