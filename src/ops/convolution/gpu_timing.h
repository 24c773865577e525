#pragma once

#include <memory>

#include "ops/convolution/gpu.h"

// What the Find calls need of the GPU. Unlike compute calls, they allocate and wait.
namespace dnnshim::convolution {

using GpuZeros = std::unique_ptr<void, cudaError_t (*)(void*)>;

// Null if the GPU has no room.
GpuZeros allocate_zeros(std::size_t bytes, cudaStream_t stream);

bool is_being_captured(cudaStream_t stream);

Status time_on_gpu(const Choice& choice, const Problem& problem, const Operands& operands, void* workspace,
                   const cuda::Queue& queue, float& milliseconds);

}  // namespace dnnshim::convolution
