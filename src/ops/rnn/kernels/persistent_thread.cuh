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

// The elements of a thread's cells, step after step.
template <class V>
struct Cursor {
  V* first;
  std::int64_t step;
  int next_cell;

  __device__ __forceinline__ V& operator[](int cell) const { return first[cell * next_cell]; }
  __device__ __forceinline__ V& before(int cell) const { return first[cell * next_cell - step]; }
  __device__ __forceinline__ void advance() { first = cuda::settled(first + step); }
};

// Whether the recurrent product is on tensor cores, and whether the activations may be a few ulps off.
template <bool kMma, bool kIsFast>
struct Precision {
  static constexpr bool kUsesMma = kMma;
  using Math = GatedCell<float, kIsFast>;
};

// What both persistent kernels know of a thread. It has one unit of kCells sequences, which are the two
// columns of its fragment.
template <class T, int kCells, class Precision>
class PersistentThread {
 protected:
  using Weights = ResidentWeights<T, Precision::kUsesMma>;
  using Math = typename Precision::Math;

  static constexpr int kStages = Persistence::kInputStages;
  static constexpr int kQuad = matrix::kQuadLanes;

  __device__ __forceinline__ PersistentThread(const PersistentParams<T>& params, bool is_backward)
      : layer_(params.layer),
        shape_(params.shape),
        steps_(layer_.sequences.steps),
        inputs_(kept(shape_.inputs_start() +
                     warp_ * shape_.input_bytes(is_backward) / shape_.warps * kStages +
                     lane_ * kVectorBytes)) {
    const unsigned cluster = blockIdx.x / shape_.cluster_blocks;
    rank_ = static_cast<int>(blockIdx.x % shape_.cluster_blocks);
    direction_ = static_cast<int>(cluster % layer_.directions);
    unit_ = (rank_ * shape_.warps + warp_) * Persistence::kWarpUnits + lane_ / kQuad;
    sequence_ = std::int64_t{cluster / layer_.directions} * shape_.sequences() + lane_ % kQuad;
    time_ = layer_.time(direction_, is_backward ? steps_ - 1 : 0);
    time_step_ = is_backward == (direction_ == 0) ? -1 : 1;
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      exists_[c] = unit_ < layer_.hidden.stride && lane_ % kQuad < shape_.sequences() &&
                   sequence_ + c * kQuad < layer_.sequences.batch;
      lengths_[c] =
          exists_[c] && unit_ < layer_.hidden.size ? layer_.sequences.length(sequence_ + c * kQuad) : 0;
    }
    // Columns that no sequence has stay zeros.
    for (int at = shape_.inputs_start() / kVectorBytes + static_cast<int>(threadIdx.x);
         at < shape_.shared_bytes(is_backward) / kVectorBytes; at += static_cast<int>(blockDim.x))
      cuda::dynamic_shared<uint4>()[at] = {};
    if (threadIdx.x == 0 && is_cluster()) {
      cuda::init_cluster_barrier(barrier(0), shape_.warps * kWarpThreads);
      cuda::init_cluster_barrier(barrier(1), shape_.warps * kWarpThreads);
    }
    is_cluster() ? cuda::sync_cluster() : __syncthreads();
  }

  // A step is one chain of latencies, and ptxas would lengthen it by deriving each offset again. It does not
  // look through a shuffle.
  __device__ __forceinline__ int kept(int value) const { return __shfl_sync(~0U, value, lane_); }

  template <class V>
  static __device__ __forceinline__ V* shared(int offset) {
    return reinterpret_cast<V*>(cuda::dynamic_shared<char>() + offset);
  }

  __device__ bool is_cluster() const { return shape_.cluster_blocks > 1; }
  __device__ bool is_live(int cell) const { return time_ < lengths_[cell]; }

  // In a round every block hears from every other, so none gets two rounds ahead, and two buffers and
  // mbarriers serve any number.
  static __device__ cuda::ClusterBarrier* barrier(unsigned round) {
    return cuda::dynamic_shared<cuda::ClusterBarrier>() + round % 2;
  }

  // Each warp announces its share of the bytes that its block gets. Its own stores and loads in shared memory
  // then count as done. Every lane arrives, since racecheck sees no order through another lane's arrival.
  __device__ __forceinline__ void end_round(unsigned round, int bytes) const {
    cuda::arrive_expecting(barrier(round), lane_ == 0 ? bytes : 0);
  }

  __device__ __forceinline__ void wait_for_round(unsigned round) const {
    is_cluster() ? cuda::wait_for_stores(barrier(round), round / 2 % 2) : __syncthreads();
  }

  template <class Element, class V>
  __device__ __forceinline__ Cursor<Element> cursor(const Directed<V>& view) const {
    const auto pitch = static_cast<int>(view.pitch / static_cast<int>(sizeof(Element) / sizeof(V)));
    V* const row = view.row(direction_, std::int64_t{time_} * layer_.sequences.batch + sequence_);
    return {reinterpret_cast<Element*>(row) + unit_,
            std::int64_t{pitch} * time_step_ * layer_.sequences.batch, pitch * kQuad};
  }

  // The lane's vector of a row of its warp's inputs.
  __device__ __forceinline__ float* input(int row) const {
    return shared<float>(inputs_ + row * kWarpThreads * kVectorBytes);
  }

  // Where B has element k of the first cell. The second's is one vector on.
  __device__ __forceinline__ int place_of(int k) const {
    return k / Weights::kVector * Weights::kMatrixBytes + lane_ % kQuad * 2 * kVectorBytes +
           k % Weights::kVector * static_cast<int>(sizeof(T));
  }

  __device__ __forceinline__ unsigned address_of_b(int offset) const {
    return kept(static_cast<int>(matrix::shared_address(shared<char>(offset))) + lane_ * kVectorBytes);
  }

  const Layer<T>& layer_;
  const Persistence& shape_;
  const int steps_;
  const int lane_ = static_cast<int>(threadIdx.x % kWarpThreads);
  // The shuffle tells the compiler that a warp agrees.
  const int warp_ = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarpThreads), 0);
  const int inputs_;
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
