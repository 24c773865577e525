#pragma once

#include "cuda/cluster_reduce.cuh"
#include "ops/batch_norm/kernels/channel.cuh"
#include "ops/batch_norm/plan/coordinates.h"

namespace dnnshim::batch_norm {

template <class Value>
__device__ __forceinline__ Value* shared_at(int byte) {
  return reinterpret_cast<Value*>(cuda::dynamic_shared<char>() + byte);
}

// A thread's place among the few that add up one channel's partial sums. Where a group is one channel, every
// warp does so for itself, which saves the barriers that a broadcast would need.
template <Mapping kMapping>
struct Reducer {
  static constexpr bool kEveryWarp = kMapping == Mapping::planes;

  int count;
  int number;
  int channel;
  int channels;

  __device__ explicit Reducer(const Plan& plan)
      : count(kEveryWarp ? kWarpThreads : 1 << plan.reducer_bits),
        number(threadIdx.x & (count - 1)),
        channel(kEveryWarp ? 0 : threadIdx.x >> plan.reducer_bits),
        channels(kEveryWarp ? 1 : plan.group_channels) {}

  __device__ bool is_needed() const { return channel < channels; }

  // This thread's place among all the block's reducers for the channel.
  __device__ int number_in_block() const { return kEveryWarp ? threadIdx.x : number; }
  __device__ bool is_first() const { return is_needed() && number_in_block() == 0; }
};

// Adds up the sums of all threads of a block or cluster, in an order that is the same in each of its blocks.
template <class Real, Mapping kMapping, int kChannels, bool kMayBeCluster>
class GroupReduction {
 public:
  __device__ __forceinline__ GroupReduction(const Plan& plan, const ThreadCoordinates& coords)
      : plan_(plan),
        coords_(coords),
        reducer_(plan),
        cluster_(kMayBeCluster ? plan.group_blocks.value() : 1, coords.rank, reducer_.channels,
                 shared_at<Sums<Real>>(plan.shared.cluster_buffer)) {}

  // Gives a channel's totals to its first reducer, or in planes to all threads. Otherwise a barrier must come
  // before the next call.
  __device__ __forceinline__ Sums<Real> total(Sums<Real> (&sums)[kChannels]) {
    const Sums<Real> of_block = across_block(sums);
    if (kEveryWarp || !cluster_.is_cluster()) return cluster_.reduce(of_block, cuda::Add{});
    cluster_.begin_round();
    if (reducer_.is_needed()) cluster_.send(reducer_.channel, of_block, reducer_.number, reducer_.count);
    return reducer_.is_first() ? cluster_.total(reducer_.channel, cuda::Add{}) : of_block;
  }

 private:
  static constexpr bool kEveryWarp = Reducer<kMapping>::kEveryWarp;

  template <class Term>
  __device__ __forceinline__ Sums<Real> add_up(int terms, Term term) const {
    Sums<Real> sum;
#pragma unroll 1
    for (int first = reducer_.is_needed() ? reducer_.number : terms; first < terms;
         first += 2 * reducer_.count) {
      const int second = first + reducer_.count;
      const Sums<Real> loaded[] = {term(first), second < terms ? term(second) : Sums<Real>{}};
      sum = sum + loaded[0] + loaded[1];
    }
    return cuda::reduce_warp(sum, cuda::Add{}, reducer_.count);
  }

  __device__ __forceinline__ Sums<Real> across_block(Sums<Real> (&sums)[kChannels]) {
    auto* table = shared_at<Sums<Real>>(plan_.shared.table);
    if constexpr (kEveryWarp) {
      // Calls alternate between two tables, since no barrier comes between them.
      const Sums<Real> total = cuda::reduce_block(sums[0], cuda::Add{}, table + calls_++ % 2 * plan_.pitch);
      __syncwarp();
      return total;
    } else {
      const int lanes = plan_.lanes.value();
      int place = coords_.active ? static_cast<int>(threadIdx.x) : -1;
      if (plan_.folds_in_warps) {
        cuda::reduce_warp_strided(sums, cuda::Add{}, lanes);
        const int in_warp = threadIdx.x % kWarpThreads;
        place = in_warp < lanes ? static_cast<int>(threadIdx.x / kWarpThreads) * lanes + in_warp : -1;
      }
      if (place >= 0) {
#pragma unroll
        for (int k = 0; k < kChannels; ++k) table[k * plan_.pitch + place] = sums[k];
      }
      __syncthreads();
      const int plane = kMapping == Mapping::columns ? plan_.plane.value() : 1;
      return add_up(plan_.levels * plane, [&](int term) {
        const unsigned level = kMapping == Mapping::columns ? plan_.plane.divmod(term).quotient : term;
        const unsigned column = kMapping == Mapping::columns
                                    ? plan_.columns.column_of(reducer_.channel, term - level * plane, plane)
                                    : reducer_.channel;
        return table[column % kChannels * plan_.pitch + level * lanes + column / kChannels];
      });
    }
  }

  const Plan& plan_;
  const ThreadCoordinates coords_;
  const Reducer<kMapping> reducer_;
  cuda::ClusterReduction<Sums<Real>> cluster_;
  unsigned calls_ = 0;
};

}  // namespace dnnshim::batch_norm
