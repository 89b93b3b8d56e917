#include "vision.h"

#include <ATen/ops/randn.h>

#include "definitions.h"

namespace wick::bench {
namespace {

Workload vision_workload(at::Tensor (VisionNetwork::*forward)(at::Tensor), const std::array<Image, 3>& sizes) {
  const auto network = std::make_shared<VisionNetwork>(16);
  const auto inputs = [](Image size) { return Inputs{at::randn({1, 3, size.height, size.width})}; };
  Workload workload = at_sizes<Image>(sizes, inputs, [=](const Inputs& in) { return (*network.*forward)(in[0]); });
  workload.function(workload.inputs);
  workload.weights = network->weights;
  workload.flops = network->flops;
  return workload;
}

}  // namespace

Workload unet() { return vision_workload(&VisionNetwork::unet, {{{192, 192}, {160, 224}, {203, 177}}}); }
Workload detector() { return vision_workload(&VisionNetwork::detector, {{{320, 320}, {256, 384}, {352, 288}}}); }

}  // namespace wick::bench
