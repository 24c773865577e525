#pragma once

#include "ops/convolution/halo/plan.h"

namespace dnnshim::convolution::halo {

// Whether the plan is expected to take less time than the dense method would.
bool is_quicker_than_dense(const Problem& problem, const Plan& plan);

}  // namespace dnnshim::convolution::halo
