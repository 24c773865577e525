#pragma once

#include "cuda/pack.cuh"

// From global to shared memory, and from there to the fragments of mma.cuh.
namespace dnnshim::matrix {

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// By 32-bit address, so that callers can clamp addresses without adding the base of shared memory to each.
template <class Word>
__device__ __forceinline__ Word load_shared(unsigned address) {
  return *static_cast<const Word*>(__cvta_shared_to_generic(address));
}

// Each eight lanes give the row addresses of one 8x8 matrix of 16-bit elements.
__device__ __forceinline__ uint4 ldmatrix_x4(unsigned row) {
  uint4 matrices;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(matrices.x), "=r"(matrices.y), "=r"(matrices.z), "=r"(matrices.w)
               : "r"(row)
               : "memory");
  return matrices;
}

__device__ __forceinline__ uint4 ldmatrix_x4_trans(unsigned row) {
  uint4 matrices;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(matrices.x), "=r"(matrices.y), "=r"(matrices.z), "=r"(matrices.w)
               : "r"(row)
               : "memory");
  return matrices;
}

// From sm_90.
__device__ __forceinline__ void stmatrix_x4(unsigned row, const uint4& matrices) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(matrices.x),
               "r"(matrices.y), "r"(matrices.z), "r"(matrices.w)
               : "memory");
}

__device__ __forceinline__ uint2 ldmatrix_x2_trans(unsigned row) {
  uint2 matrices;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(matrices.x), "=r"(matrices.y)
               : "r"(row)
               : "memory");
  return matrices;
}

// Transposes an 8x8 matrix of 16-bit elements, of which each lane has a pair.
__device__ __forceinline__ unsigned movmatrix(unsigned pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}

// Reads only the first `bytes` of the 16, and writes zeros after them. cuda::wait_for_copies completes it.
__device__ __forceinline__ void cp_async_part(void* shared, const void* global, int bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)), "l"(global),
               "r"(bytes));
#endif
}

}  // namespace dnnshim::matrix
