#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution {

// A filter gradient in parts, each summed over some of the images and positions. They are f32, or f64 for
// f64 tensors. Their taps are those of a cross-correlation, whatever the problem says.
struct PartialGradients {
  const void* sums = nullptr;
  int parts = 1;
  std::int64_t part_stride = 0;
  Strides strides{};  // within a part: of the filter, the channel within its group, and each axis
};

// Adds the parts in a fixed order, and stores the gradient with its own strides, flip, alpha and beta.
Status add_partial_gradients(const Problem& problem, const Operands& operands,
                             const PartialGradients& partials, const cuda::Queue& queue);

}  // namespace dnnshim::convolution
