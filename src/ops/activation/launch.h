#pragma once

#include "core/handle.h"
#include "ops/activation/problem.h"

namespace dnnshim::activation {

Status run_on_gpu(const elementwise::Job& job, const Function& function, const cuda::Device& device,
                  cudaStream_t stream);

}  // namespace dnnshim::activation
