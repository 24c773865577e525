#pragma once

#include "cuda/pack.cuh"
#include "cuda/thread_index.cuh"
#include "matrix/copy.cuh"
#include "matrix/mma.cuh"
#include "ops/rnn/plan.h"

namespace dnnshim::rnn {

// A warp's kRows by kWarpColumns sums of A * transpose(B). Without kMma, plain FMAs fill the same fragments.
template <class T, bool kMma, int kRows>
class WarpTile {
 public:
  using Real = cuda::RealFor<T>;

  // Adds kWarpDepthBytes of the rows at `a` and `b`, in shared memory.
  __device__ __forceinline__ void accumulate(const char* a, const char* b, int pitch) requires kMma {
#pragma unroll
    for (int k = 0; k < kWarpDepthBytes; k += 2 * kVectorBytes) {
      uint4 columns[kAcross / 2];
#pragma unroll
      for (int n = 0; n < kAcross / 2; ++n)
        columns[n] =
            load_fragments(b + (16 * n + cuda::lane_index() / 16 * 8 + cuda::lane_index() % 8) * pitch + k +
                           cuda::lane_index() / 8 % 2 * kVectorBytes);
#pragma unroll
      for (int m = 0; m < kDown; ++m) {
        const uint4 rows = load_fragments(a + (16 * m + cuda::lane_index() % 16) * pitch + k +
                                          cuda::lane_index() / 16 * kVectorBytes);
#pragma unroll
        for (int n = 0; n < kAcross / 2; ++n) {
          matrix::mma_sync<T>(sums_[m][2 * n], rows, {columns[n].x, columns[n].y});
          matrix::mma_sync<T>(sums_[m][2 * n + 1], rows, {columns[n].z, columns[n].w});
        }
      }
    }
  }

  // The slice is summed apart first, which divides a long sum's rounding error by about four.
  __device__ __forceinline__ void accumulate(const char* a, const char* b, int pitch) requires(!kMma) {
    Real slice[2 * kDown][2 * kAcross] = {};
    const auto read = [](const char* at, Real* values) {
      cuda::widen(cuda::load<kVector>(reinterpret_cast<const T*>(at)), values);
    };
#pragma unroll 1
    for (int k = 0; k < kWarpDepthBytes; k += kVectorBytes) {
      Real rows[2 * kDown][kVector];
#pragma unroll
      for (int m = 0; m < 2 * kDown; ++m) read(a + (8 * m + cuda::lane_index() / 4) * pitch + k, rows[m]);
#pragma unroll
      for (int n = 0; n < 2 * kAcross; ++n) {
        Real column[kVector];
        read(b + (n / 2 * 8 + cuda::lane_index() % 4 * 2 + n % 2) * pitch + k, column);
#pragma unroll
        for (int i = 0; i < 2 * kDown * kVector; ++i)
          slice[i / kVector][n] += rows[i / kVector][i % kVector] * column[i % kVector];
      }
    }
#pragma unroll
    for (int m = 0; m < 2 * kDown; ++m) {
#pragma unroll
      for (int n = 0; n < 2 * kAcross; ++n) sums_[m / 2][n / 2][m % 2 * 2 + n % 2] += slice[m][n];
    }
  }

  // Calls visit(row, column, sums) for each of this thread's pairs of neighbouring sums.
  template <class Visit>
  __device__ __forceinline__ void for_each_pair(Visit visit) const {
#pragma unroll
    for (int m = 0; m < 2 * kDown; ++m) {
#pragma unroll
      for (int n = 0; n < kAcross; ++n)
        visit(8 * m + cuda::lane_index() / 4, 8 * n + cuda::lane_index() % 4 * 2,
              &sums_[m / 2][n][m % 2 * 2]);
    }
  }

 private:
  static constexpr int kVector = cuda::kElementsPerVector<T>;
  static constexpr int kDown = kRows / 16;
  static constexpr int kAcross = kWarpColumns / 8;

  static __device__ __forceinline__ uint4 load_fragments(const char* row) {
    const uint4 bits = matrix::ldmatrix_x4(matrix::shared_address(row));
    if constexpr (!std::is_same_v<T, float>) return bits;
    return {matrix::round_to_tf32(bits.x), matrix::round_to_tf32(bits.y), matrix::round_to_tf32(bits.z),
            matrix::round_to_tf32(bits.w)};
  }

  Real sums_[kDown][kAcross][4] = {};
};

}  // namespace dnnshim::rnn
