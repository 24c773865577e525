#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "cudnn.h"
#include "emulator/threads.h"

// CUDA's keywords and built-in functions, for kernels that are compiled as C++. Include this before a kernel,
// and after every header that might include CUDA's. The folder stand_ins has the headers that hold PTX.

#undef __device__
#undef __global__
#undef __shared__
#undef __align__
#undef __launch_bounds__
#undef __grid_constant__
#undef __noinline__
#undef __forceinline__
#define __device__
#define __global__
#define __shared__ thread_local
#define __align__(bytes)
#define __launch_bounds__(...)
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline

// cudnn.h brings CUDA's own where the toolkit is installed.
#ifndef __VECTOR_TYPES_H__
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
#endif

using dnnshim::emulator::blockDim;
using dnnshim::emulator::blockIdx;
using dnnshim::emulator::gridDim;
using dnnshim::emulator::threadIdx;
using std::isfinite;
using std::max;
using std::min;

inline void __syncthreads() { dnnshim::emulator::wait_for_block(); }
inline void __syncwarp() { dnnshim::emulator::wait_for_warp(); }

// Every lane must take part, whatever the mask.
template <class T>
T __shfl_sync(unsigned, T value, int lane) {
  return dnnshim::emulator::exchange_in_warp(value)[lane % dnnshim::kWarpThreads];
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, dnnshim::emulator::lane() ^ bits);
}

inline bool __any_sync(unsigned, bool holds) {
  return std::ranges::count(dnnshim::emulator::exchange_in_warp(holds), true) > 0;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
#define __logf(x) std::log(static_cast<float>(x))  // the C library has the name
inline float __fmul_rn(float a, float b) { return a * b; }
inline int __float2int_rn(float value) { return static_cast<int>(std::nearbyint(value)); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int k = 0; k < 4; ++k) result |= (bytes >> (selectors >> 4 * k & 7) * 8 & 0xff) << 8 * k;
  return result;
}
