#pragma once

#include "ops/local_norm/problem.h"

namespace dnnshim::local_norm {

void run_on_cpu(const Problem& problem, const Operands& operands);

}  // namespace dnnshim::local_norm
