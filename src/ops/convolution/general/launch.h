#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution::general {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue);

}  // namespace dnnshim::convolution::general

namespace dnnshim::convolution::general_split {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue);

}  // namespace dnnshim::convolution::general_split
