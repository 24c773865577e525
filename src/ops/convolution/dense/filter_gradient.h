#pragma once

#include "ops/convolution/dense/plan.h"

// The product that a filter gradient becomes, which depends on the plan's lines.
namespace dnnshim::convolution::dense {

// Its sizes for a piece, with no pointers or strides.
Product outline_filter_gradient(const Problem& problem, const Plan& plan, const Spans& spans, int images);

// On planes the images are summed as the taps of a window, so a piece takes only some counts.
int next_piece_images(const Problem& problem, const Plan& plan, std::int64_t images_left);

// Of one partial gradient, as a filter. The first is also its length for each filter.
Strides partial_strides(const Problem& problem, const Plan& plan);

}  // namespace dnnshim::convolution::dense
