#pragma once

#include <cudnn.h>

#include <span>

#include "core/settings.h"
#include "core/status.h"
#include "core/tensor_argument.h"
#include "ops/softmax/problem.h"

namespace dnnshim::softmax {

// A call as the program made it.
struct Call {
  Direction direction;
  cudnnSoftmaxAlgorithm_t algorithm;
  cudnnSoftmaxMode_t mode;
  const void* alpha;
  const void* beta;
  std::span<const TensorArgument> tensors;  // output first
};

// BAD_PARAM for a call that is wrong, then NOT_SUPPORTED for one that we cannot compute.
Status check(const Call& call, const Settings& settings, Problem& problem);

}  // namespace dnnshim::softmax
