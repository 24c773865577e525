#pragma once

#include "cuda/launch_over.h"
#include "ops/convolution/dense/plan.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution::dense {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue);

Status launch(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace,
              const cuda::Queue& queue);

}  // namespace dnnshim::convolution::dense
