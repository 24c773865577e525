#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/sliced/plan.h"

namespace dnnshim::convolution::sliced {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue);

}  // namespace dnnshim::convolution::sliced
