#pragma once

namespace dnnshim::cuda {

// One instruction, within an ulp.
__device__ __forceinline__ float reciprocal_without_subnormals(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

}  // namespace dnnshim::cuda
