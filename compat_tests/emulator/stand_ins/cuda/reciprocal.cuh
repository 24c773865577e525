#pragma once

#include <cfloat>
#include <cmath>

namespace dnnshim::cuda {

inline float reciprocal_without_subnormals(float x) { return std::abs(1 / x) < FLT_MIN ? 0 : 1 / x; }

}  // namespace dnnshim::cuda
