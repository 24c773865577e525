#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/implicit_gemm/gather.h"

namespace dnnshim::convolution {

Status launch_gather(const Gather& job, const cuda::Queue& queue);

}  // namespace dnnshim::convolution
