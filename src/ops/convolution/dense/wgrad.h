#pragma once

#include "ops/convolution/dense/gemm.h"
#include "ops/convolution/dense/plan.h"

// The GEMM that a filter gradient becomes, which depends on the plan's innermost dimension.
namespace dnnshim::convolution::dense {

// Its sizes for one chunk, with no pointers or strides.
Gemm outline_wgrad(const Problem& problem, const Plan& plan, const GemmAxes& axes, int images);

// On planes the images are summed as if they were the taps of a window, so a chunk's count must be a window's
// area.
int next_chunk_images(const Problem& problem, const Plan& plan, std::int64_t images_left);

// The strides of one split's partial gradient, as a filter. The first is also the length of each filter.
Strides partial_strides(const Problem& problem, const Plan& plan);

}  // namespace dnnshim::convolution::dense
