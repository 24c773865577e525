#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/implicit_gemm/gather.h"

namespace dnnshim::convolution {

// The next kernel may be a dependent launch. That helps only a kernel with one block to an SM: with more, its
// blocks pile onto the first SMs that come free.
Status launch_gather(const Gather& job, const cuda::Queue& queue);

}  // namespace dnnshim::convolution
