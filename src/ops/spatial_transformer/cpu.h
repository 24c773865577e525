#pragma once

#include "ops/spatial_transformer/problem.h"

namespace dnnshim::spatial_transformer {

void run_on_cpu(const GridProblem& problem, const GridOperands& operands);
void run_on_cpu(const SamplerProblem& problem, const SamplerOperands& operands);

}  // namespace dnnshim::spatial_transformer
