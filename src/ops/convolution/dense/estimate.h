#pragma once

#include "ops/convolution/method.h"

namespace dnnshim::convolution::dense {

// The time of all of the method's launches, as in times.h. Nothing if it does not take the problem.
std::optional<double> estimate(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::dense
