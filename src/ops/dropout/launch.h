#pragma once

#include "core/handle.h"
#include "ops/dropout/problem.h"

namespace dnnshim::dropout {

Status run_on_gpu(const Problem& problem, const cuda::Device& device, cudaStream_t stream);
Status seed_on_gpu(Generator* generator, unsigned long long seed, const cuda::Device& device,
                   cudaStream_t stream);

}  // namespace dnnshim::dropout
