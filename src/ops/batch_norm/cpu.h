#pragma once

#include "ops/batch_norm/problem.h"

namespace dnnshim::batch_norm {

void run_on_cpu(const Problem& problem, const Operands& operands);

}  // namespace dnnshim::batch_norm
