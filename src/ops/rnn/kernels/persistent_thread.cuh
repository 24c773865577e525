#pragma once

#include "cuda/cached.cuh"
#include "cuda/cluster_barrier.cuh"
#include "ops/rnn/kernels/layer.cuh"
#include "ops/rnn/kernels/resident_weights.cuh"

namespace dnnshim::rnn {

template <class T>
struct PersistentParams {
  Layer<T> layer;
  Persistence shape;
};

// The index of a thread's cells at the current step, which buffers of one layout share to save registers.
struct Cursor {
  std::int64_t first;
  std::int64_t step;
  int next_cell;

  __device__ __forceinline__ std::int64_t of(int cell, int steps_ahead = 0) const {
    return first + cell * next_cell + steps_ahead * step;
  }
  __device__ __forceinline__ void advance() { first += step; }
};

// What both persistent kernels know of a thread. It has one unit of kCells sequences, which are the two
// columns of its fragment.
template <class T, int kCells>
class PersistentThread {
 protected:
  using Weights = ResidentWeights<T>;
  using Math = GatedCell<float, true>;

  // Registers get a step's inputs one step early, and L2 this many.
  static constexpr int kPrefetchSteps = 6;
  static constexpr int kQuad = matrix::kQuadLanes;

  __device__ __forceinline__ PersistentThread(const PersistentParams<T>& params, bool is_backward)
      : layer_(params.layer), shape_(params.shape), steps_(layer_.sequences.steps) {
    const unsigned cluster = blockIdx.x / shape_.cluster_blocks;
    rank_ = static_cast<int>(blockIdx.x % shape_.cluster_blocks);
    direction_ = static_cast<int>(cluster % layer_.directions);
    unit_ = (rank_ * shape_.warps + warp_) * Persistence::kWarpUnits + lane_ / kQuad;
    sequence_ = std::int64_t{cluster / layer_.directions} * shape_.sequences() + lane_ % kQuad;
    time_ = layer_.time(direction_, is_backward ? steps_ - 1 : 0);
    time_step_ = is_backward == (direction_ == 0) ? -1 : 1;
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      exists_[c] = unit_ < layer_.hidden.stride && sequence_ + c * kQuad < layer_.sequences.batch;
      lengths_[c] =
          exists_[c] && unit_ < layer_.hidden.size ? layer_.sequences.length(sequence_ + c * kQuad) : 0;
    }
    // Columns that no sequence has stay zeros.
    for (int at = shape_.exchange_start() / kVectorBytes + static_cast<int>(threadIdx.x);
         at < shape_.shared_bytes(is_backward) / kVectorBytes; at += static_cast<int>(blockDim.x))
      cuda::dynamic_shared<uint4>()[at] = {};
    if (threadIdx.x == 0 && is_cluster()) {
      cuda::init_cluster_barrier(barrier(0), shape_.warps);
      cuda::init_cluster_barrier(barrier(1), shape_.warps);
    }
    is_cluster() ? cuda::sync_cluster() : __syncthreads();
  }

  __device__ bool is_cluster() const { return shape_.cluster_blocks > 1; }
  __device__ bool is_live(int cell) const { return time_ < lengths_[cell]; }
  __device__ char* exchange() const { return cuda::dynamic_shared<char>() + shape_.exchange_start(); }

  // In a round every block hears from every other, so none gets two rounds ahead, and two buffers and
  // mbarriers serve any number.
  static __device__ cuda::ClusterBarrier* barrier(unsigned round) {
    return cuda::dynamic_shared<cuda::ClusterBarrier>() + round % 2;
  }

  // Each warp announces its share of the bytes that its block gets. Its own stores and loads in shared memory
  // then count as done.
  __device__ __forceinline__ void end_round(unsigned round, int bytes) const {
    __syncwarp();
    if (lane_ == 0) cuda::arrive_expecting(barrier(round), bytes);
  }

  __device__ __forceinline__ void wait_for_round(unsigned round) const {
    is_cluster() ? cuda::wait_for_stores(barrier(round), round / 2 % 2) : __syncthreads();
  }

  // Counts units, of `slots` elements each.
  template <class V>
  __device__ __forceinline__ Cursor cursor(const Directed<V>& view, int slots = 1) const {
    const auto pitch = static_cast<int>(view.pitch / slots);
    const std::int64_t row = std::int64_t{time_} * layer_.sequences.batch + sequence_;
    return {direction_ * (view.direction_stride / slots) + row * pitch + unit_,
            std::int64_t{pitch} * time_step_ * layer_.sequences.batch, pitch * kQuad};
  }

  __device__ Slots<float>* gates() const { return slots_at(layer_.gates.data, 0); }

  // Where B has element k of a cell.
  __device__ __forceinline__ T* place_in(char* b, int k, int cell) const {
    return reinterpret_cast<T*>(b + k / Weights::kVector * Weights::kMatrixBytes +
                                (lane_ % kQuad * 2 + cell) * kVectorBytes) +
           k % Weights::kVector;
  }

  const Layer<T>& layer_;
  const Persistence& shape_;
  const int steps_;
  const int lane_ = static_cast<int>(threadIdx.x % kWarpThreads);
  // The shuffle tells the compiler that a warp agrees.
  const int warp_ = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarpThreads), 0);
  int rank_;
  int direction_;
  int unit_;
  std::int64_t sequence_;  // of the first cell
  int time_;
  int time_step_;
  bool exists_[kCells];
  int lengths_[kCells];
};

}  // namespace dnnshim::rnn
