#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/dense/gather.h"

namespace dnnshim::convolution::dense {

Status launch_gather(const Gather& job, const cuda::Queue& queue);

}  // namespace dnnshim::convolution::dense
