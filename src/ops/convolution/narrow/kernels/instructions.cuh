#pragma once

#include "cuda/pack.cuh"

// Ampere's matrix instructions and copies. Plans never launch the empty forms that older cards get.
namespace dnnshim::convolution::narrow {

// sums (16x8) += a (16 rows of 32 bytes) * b (8 columns of 32 bytes)
template <class T>
__device__ __forceinline__ void multiply_add(float (&sums)[4], const uint4& a, const uint2& b) {
#if __CUDA_ARCH__ >= 800
#define DNNSHIM_MMA(shape, type)                                             \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type                \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))
  if constexpr (std::is_same_v<T, float>) {
    DNNSHIM_MMA("m16n8k8", "tf32");
  } else if constexpr (std::is_same_v<T, __half>) {
    DNNSHIM_MMA("m16n8k16", "f16");
  } else {
    DNNSHIM_MMA("m16n8k16", "bf16");
  }
#undef DNNSHIM_MMA
#endif
}

// Tensor cores cut off the low bits of an f32, which would bias sums and turn some NaNs into infinities.
__device__ __forceinline__ unsigned round_to_tf32(unsigned bits) {
#if __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#elif __CUDA_ARCH__ >= 800
  const float value = __uint_as_float(bits);
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  if (value != value) bits = 0x7fffffff;
#endif
  return bits;
}

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Addresses are capped as numbers, which saves adding the base of shared memory to each.
template <class Word>
__device__ __forceinline__ Word load_shared(unsigned address) {
  return *static_cast<const Word*>(__cvta_shared_to_generic(address));
}

// Each eight lanes point at the rows of an 8x8 matrix of 16-bit elements. The first gives four matrices.
__device__ __forceinline__ uint4 load_four_transposed(unsigned row) {
  uint4 matrices;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(matrices.x), "=r"(matrices.y), "=r"(matrices.z), "=r"(matrices.w)
               : "r"(row)
               : "memory");
  return matrices;
}

__device__ __forceinline__ uint2 load_two_transposed(unsigned row) {
  uint2 matrices;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(matrices.x), "=r"(matrices.y)
               : "r"(row)
               : "memory");
  return matrices;
}

// Copies a vector, or writes one of zeros. cuda::wait_for_copies completes it.
__device__ __forceinline__ void copy_or_zero(char* shared, const void* global, bool copies) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)), "l"(global),
               "r"(copies ? 16 : 0));
#endif
}

}  // namespace dnnshim::convolution::narrow
