#pragma once

#include "cuda/pack.cuh"

namespace dnnshim::matrix {

// The lanes of a quad share their rows of a fragment.
inline constexpr int kQuadLanes = 4;

// Lane i's word j becomes lane j's word i. A fragment has each vector spread over a quad; afterwards every
// lane has a whole one to store.
__device__ __forceinline__ void transpose_in_quad(unsigned (&words)[kQuadLanes]) {
#pragma unroll
  for (int bit = 1; bit < kQuadLanes; bit *= 2) {
    const bool is_upper = (threadIdx.x & bit) != 0;
#pragma unroll
    for (int j = 0; j < kQuadLanes; ++j) {
      if ((j & bit) != 0) continue;
      const unsigned theirs = __shfl_xor_sync(~0U, is_upper ? words[j] : words[j + bit], bit);
      words[j] = is_upper ? theirs : words[j];
      words[j + bit] = is_upper ? words[j + bit] : theirs;
    }
  }
}

// The same for the bytes of one word.
__device__ __forceinline__ unsigned transpose_bytes_in_quad(unsigned word) {
  word = __byte_perm(word, __shfl_xor_sync(~0U, word, 1), (threadIdx.x & 1) != 0 ? 0x3715 : 0x6240);
  return __byte_perm(word, __shfl_xor_sync(~0U, word, 2), (threadIdx.x & 2) != 0 ? 0x3276 : 0x5410);
}

}  // namespace dnnshim::matrix
