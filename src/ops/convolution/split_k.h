#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution {

// The partial outputs of split-K. They are f32, or f64 for f64 tensors. The taps of a filter gradient's are
// those of a cross-correlation, whatever the problem says.
struct SplitKPartials {
  const void* sums = nullptr;
  int k_splits = 1;
  std::int64_t split_stride = 0;
  Strides strides{};  // within a split, for each dimension of the output
};

// Adds the splits in a fixed order, and stores the output with its own strides, flip and epilogue. The prior
// must be laid out as the output.
Status reduce_split_k(const Problem& problem, const Operands& operands, const SplitKPartials& partials,
                      const cuda::Queue& queue);

}  // namespace dnnshim::convolution
