// A stereo network's correlation sampler, as a third party would ship it: a shared library that works on raw pointers.
#pragma once

#include <ATen/core/Tensor.h>

/// Interpolates each row of `volume` [..., D] at the 2 * radius + 1 points around that row's entry in `positions`
/// [...]. A row is zero beyond its ends. Both tensors are float32.
at::Tensor correlation_forward(const at::Tensor& volume, const at::Tensor& positions, int64_t radius);

/// The same through the dispatcher, as the operator correlation::forward.
at::Tensor correlation_operator(const at::Tensor& volume, const at::Tensor& positions, int64_t radius);
