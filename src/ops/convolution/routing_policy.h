#pragma once

#include <string_view>

#include "core/device_facts.h"
#include "ops/convolution/problem.h"

namespace dnnshim::convolution {

// Whether the layer is of a class on which our kernels were measured to beat cuDNN's.
// They were measured on Hopper. The batch, the math type and the scaling play no part.
bool beats_cudnn(const Problem& problem, const DeviceFacts& facts);

// The same for the graph API, whose plans know the batch and the math type. `method` is our first choice.
bool beats_cudnn_in_graph(const Problem& problem, std::string_view method, const DeviceFacts& facts);

// For a layer that beats_cudnn: whether the faster kernels may need a workspace.
bool is_faster_only_with_workspace(const Problem& problem);

// The common problems, which cuDNN need not be asked about: small enough, packed in one layout, in two or
// three dimensions.
bool is_always_supported_by_cudnn(const Problem& problem);

}  // namespace dnnshim::convolution
