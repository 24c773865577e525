#pragma once

#include <vector>

#include "ops/softmax/plan/plan.h"

namespace dnnshim::softmax {

// The plan that make_plan picks, then every other that is worth timing. The tuner measures them, and the
// tests check them all, so that retuning cannot select a plan that was never tested.
std::vector<Plan> candidate_plans(const Geometry& geometry, const DeviceFacts& facts);

}  // namespace dnnshim::softmax
