#pragma once

#include "core/tensor_view.h"
#include "ops/convolution/methods.h"
#include "ops/convolution/operands.h"

// How a graph's convolution becomes a call of the convolution methods.
namespace dnnshim::graph {

struct PlannedConvolution {
  convolution::Problem problem;
  convolution::Choice choice;
  DeviceFacts facts;  // that the choice was made for
};

// Whether the methods take this layout for kImage, kFilter or kResult.
bool suits_convolution(const TensorLayout& layout, int tensor);

// Adds the types to a problem that has its geometry and strides. One dimension becomes two, as frameworks
// have it, since the fast methods are for those.
convolution::Problem for_kernels(convolution::Problem problem, cudnnDataType_t type, bool allows_tf32);

// A tensor's strides after for_kernels() has widened its problem to two dimensions.
Strides with_unit_height(Strides strides);

// The best method from `first` on.
PlannedConvolution plan_convolution(const convolution::Problem& problem, const DeviceFacts& facts,
                                    std::size_t first = 0);

}  // namespace dnnshim::graph
