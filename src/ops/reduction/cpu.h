#pragma once

#include "ops/reduction/problem.h"

namespace dnnshim::reduction {

void run_on_cpu(const Problem& problem, const Operands& operands);

}  // namespace dnnshim::reduction
