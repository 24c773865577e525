#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/depthwise/plan.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution::depthwise {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue);

}  // namespace dnnshim::convolution::depthwise
