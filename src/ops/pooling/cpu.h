#pragma once

#include "ops/pooling/problem.h"

namespace dnnshim::pooling {

void run_on_cpu(const Problem& problem, const Operands& operands);

}  // namespace dnnshim::pooling
