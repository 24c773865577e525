#pragma once

#include "cuda/cached.cuh"
#include "ops/rnn/kernels/warp_tile.cuh"

namespace dnnshim::rnn {

// A block's tile of A * transpose(B), where the rows of both are whole aligned vectors in global memory.
// kSplits warps share the depth of each sum.
template <class T, bool kMma, int kWarpRows, int kWarpsDown, int kWarpsAcross, int kSplits>
class Tile {
 public:
  using Real = cuda::RealFor<T>;

  static constexpr int kRows = kWarpRows * kWarpsDown;
  static constexpr int kColumns = kWarpColumns * kWarpsAcross;
  static constexpr int kThreads = kWarpThreads * kWarpsDown * kWarpsAcross * kSplits;
  static constexpr int kDepth = kSplits * kWarpDepthBytes / sizeof(T);  // of a stage
  static constexpr int kPitch = shared_pitch(kSplits * kWarpDepthBytes);
  static constexpr int kStages = Stepping::kStages;
  static constexpr int kStageBytes = (kRows + kColumns) * kPitch;
  static constexpr int kSharedBytes = kStages * kStageBytes;

  // row_of_a(i) and row_of_b(j) give the tile's rows, or null for zeros. Only `rows` rows count. Shared
  // memory is free afterwards.
  template <class RowOfA, class RowOfB>
  __device__ __forceinline__ void multiply(RowOfA row_of_a, RowOfB row_of_b, std::int64_t depth,
                                           std::int64_t rows) {
    const T* sources[kLoads];
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      const int row = loaded_row(k);
      sources[k] = row < kRows ? row_of_a(row) : row_of_b(row - kRows);
    }
    for (int stage = 0; stage < kStages - 1; ++stage)
      load(sources, stage, std::int64_t{stage} * kDepth, depth);
    int stage = 0;
    for (std::int64_t start = 0; start < depth; start += kDepth) {
      cuda::wait_for_copy_batches<kStages - 2>();
      __syncthreads();
      load(sources, (stage + kStages - 1) % kStages, start + std::int64_t{kStages - 1} * kDepth, depth);
      const char* slice = cuda::dynamic_shared<char>() + stage * kStageBytes + split() * kWarpDepthBytes;
      if (first_row() < rows)
        sums_.accumulate(slice + first_row() * kPitch, slice + (kRows + first_column()) * kPitch, kPitch);
      stage = (stage + 1) % kStages;
    }
    __syncthreads();
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_pair(Visit visit) const {
    sums_.for_each_pair(
        [&](int i, int j, const Real* sums) { visit(first_row() + i, first_column() + j, sums); });
  }

  static __device__ int split() { return warp() / (kWarpsDown * kWarpsAcross); }

 private:
  static constexpr int kVector = cuda::kElementsPerVector<T>;
  static constexpr int kRowVectors = kDepth / kVector;
  static constexpr int kLoads = (kRows + kColumns) * kRowVectors / kThreads;

  static __device__ int thread() { return static_cast<int>(threadIdx.x); }
  static __device__ int warp() { return thread() / kWarpThreads; }
  static __device__ int first_row() { return warp() % kWarpsDown * kWarpRows; }
  static __device__ int first_column() { return warp() / kWarpsDown % kWarpsAcross * kWarpColumns; }
  static __device__ int loaded_row(int k) { return thread() / kRowVectors + k * (kThreads / kRowVectors); }

  static __device__ __forceinline__ void load(const T* const (&sources)[kLoads], int stage,
                                              std::int64_t start, std::int64_t depth) {
    const int vector = thread() % kRowVectors;
    const std::int64_t at = start + vector * kVector;
    if (start < depth) {
#pragma unroll
      for (int k = 0; k < kLoads; ++k) {
        char* target = cuda::dynamic_shared<char>() + stage * kStageBytes + loaded_row(k) * kPitch +
                       vector * kVectorBytes;
        const bool exists = sources[k] != nullptr && at < depth;
        if constexpr (kMma) {
          matrix::cp_async_part(target, exists ? sources[k] + at : sources[k], exists ? kVectorBytes : 0);
        } else if (exists) {
          cuda::copy_to_shared<kVector>(reinterpret_cast<T*>(target), sources[k] + at);
        } else {
          *reinterpret_cast<uint4*>(target) = {};
        }
      }
    }
    cuda::end_copy_batch();
  }

  WarpTile<T, kMma, kWarpRows> sums_;
};

}  // namespace dnnshim::rnn
