#pragma once

#include "cuda/cluster_barrier.cuh"
#include "cuda/thread_index.cuh"
#include "matrix/tma.cuh"
#include "ops/convolution/halo/tiles.h"

namespace dnnshim::convolution::halo {

// Split-K within a cluster, once in a kernel. The consumer warps of one number send their sums to one of
// them, so each block finishes a share of the tile.
class ClusterSum {
 public:
  // `buffer` holds a whole tile of sums.
  __device__ __forceinline__ ClusterSum(int blocks, char* buffer) : blocks_(blocks), buffer_(buffer) {}

  // By all threads.
  __device__ __forceinline__ void init(const Tile& tile) const {
    if (threadIdx.x == 0) cuda::init_cluster_barrier(barrier(), 1);
    cuda::sync_cluster();
    if (threadIdx.x == 0)
      cuda::arrive_expecting(barrier(), tile.rows() * tile.columns * static_cast<int>(sizeof(float)));
  }

  // Returns whether this warp now has the totals. They are added in the order of the blocks.
  template <int kGroups>
  __device__ __forceinline__ bool add(float (&sums)[kGroups][4], int warp) const {
    const int rank = static_cast<int>(blockIdx.x) % blocks_;
    const int owner = warp % blocks_;
    const auto place = [&](int source, int group) {
      return reinterpret_cast<Vector*>(buffer_) + ((warp - owner + source) * kGroups + group) * kWarpThreads +
             cuda::lane_index();
    };
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const auto& [a, b, c, d] = sums[group];
      cuda::store_to_block(owner, place(rank, group), Vector{{a, b, c, d}}, barrier());
    }
    if (owner != rank) return false;
    cuda::wait_for_stores(barrier(), 0);
#pragma unroll 1
    for (int source = 0; source < blocks_; ++source) {
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        const Vector terms = *place(source, group);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[group][i] = terms.unit[i] + (source == 0 ? 0 : sums[group][i]);
      }
    }
    return true;
  }

 private:
  using Vector = cuda::Pack<float, 4>;

  // Past those of the pipelines.
  static __device__ __forceinline__ cuda::ClusterBarrier* barrier() {
    return reinterpret_cast<cuda::ClusterBarrier*>(matrix::aligned_shared() + kBarrierBytes) - 1;
  }

  int blocks_;
  char* buffer_;
};

}  // namespace dnnshim::convolution::halo
