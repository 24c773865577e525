#pragma once

#include "cuda/pack.cuh"

// Warp-level tensor core instructions of sm_80 and later. Older GPUs get empty bodies, which plans never
// launch.
namespace dnnshim::matrix {

// sums (16x8) += a (16 rows of 32 bytes) * b (8 columns of 32 bytes), on the fragments of PTX's mma.sync.
template <class T>
__device__ __forceinline__ void mma_sync(float (&sums)[4], const uint4& a, const uint2& b) {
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

// The same on int8. Turing has it too, as four instructions of a quarter the size.
__device__ __forceinline__ void mma_sync_int8(int (&sums)[4], const uint4& a, const uint2& b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
      "%1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
  const unsigned parts[] = {a.x, a.y, a.z, a.w};
#pragma unroll
  for (int p = 0; p < 4; ++p) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[p % 2 * 2]), "+r"(sums[p % 2 * 2 + 1])
        : "r"(parts[p]), "r"(p < 2 ? b.x : b.y));
  }
#endif
}

// The same on f64, with 4 terms. It rounds as a chain of multiply-adds does. `upper` and `lower` are rows 8
// apart.
__device__ __forceinline__ void mma_sync_f64(double* upper, double* lower, double2 a, double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
      : "d"(a.x), "d"(a.y), "d"(b));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    double* sums = half == 0 ? upper : lower;
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"(half == 0 ? a.x : a.y), "d"(b));
  }
#endif
}

// Tensor cores truncate an f32 to TF32, which would bias sums and turn some NaNs into infinities.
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

}  // namespace dnnshim::matrix
