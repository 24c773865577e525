#pragma once

#include "ops/softmax/problem.h"

namespace dnnshim::softmax {

// Runs the reference on host memory, on the calling thread.
void run_on_cpu(const Problem& problem, const Operands& operands);

}  // namespace dnnshim::softmax
