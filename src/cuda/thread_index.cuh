#pragma once

#include "core/gpu_sizes.h"

// In a block of one dimension.
namespace dnnshim::cuda {

__device__ __forceinline__ int lane_index() { return static_cast<int>(threadIdx.x % kWarpThreads); }
__device__ __forceinline__ int warp_index() { return static_cast<int>(threadIdx.x / kWarpThreads); }

}  // namespace dnnshim::cuda
