#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution::integer {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue);

}  // namespace dnnshim::convolution::integer
