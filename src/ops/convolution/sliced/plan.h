#pragma once

#include "ops/convolution/method.h"
#include "ops/convolution/operands.h"

// A layer whose filter outgrows the workspace, as several with fewer filters. A data gradient is cut by its
// channels instead, so no sum is ever cut.
namespace dnnshim::convolution::sliced {

// The most elements in a slice's filter. In f32 they take three quarters of the workspace.
inline constexpr std::int64_t kMostSliceElements = kMostWorkspace / 4 * 3 / sizeof(float);

struct Slice {
  Problem problem;
  Operands operands;
};

// How many filters or channels are cut, and how many of them a slice has. That is 0 if there is nothing to
// gain.
std::int64_t whole_width(const Problem& problem);
std::int64_t slice_width(const Problem& problem, std::int64_t most_elements = kMostSliceElements);

Slice slice_at(const Problem& problem, const Operands& operands, std::int64_t first, std::int64_t width);

Demand demand(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::sliced
