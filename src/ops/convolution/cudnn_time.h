#pragma once

#include "ops/convolution/problem.h"

namespace dnnshim::convolution {

// What cuDNN 9.19's first engine takes on a good day, as in times.h: it took longer on 92% of the layers that
// this was fitted to. For a window above 1x1, and x and y packed in one layout.
double least_time_of_cudnn(const Problem& problem, bool is_nchw);

}  // namespace dnnshim::convolution
