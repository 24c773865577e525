#pragma once

#include "cuda/board.cuh"
#include "cuda/cluster.cuh"
#include "cuda/pack.cuh"
#include "cuda/reduce.cuh"
#include "ops/batch_norm/kernels/channel.cuh"
#include "ops/batch_norm/plan/seat.h"

namespace dnnshim::batch_norm {

template <class Value>
__device__ __forceinline__ Value* shared_at(int byte) {
  return reinterpret_cast<Value*>(cuda::dynamic_shared<char>() + byte);
}

// The channel of the group whose partial sums this thread helps to add up. It may lie past the last.
__device__ __forceinline__ int added_channel(const Plan& plan) { return threadIdx.x >> plan.adder_bits; }
__device__ __forceinline__ int adder(const Plan& plan) { return threadIdx.x & ((1 << plan.adder_bits) - 1); }

// Adds up the sums of all threads of a team, in an order that is the same in each of its blocks.
template <class Real, Walk kWalk, int kChannels>
class Team {
 public:
  __device__ __forceinline__ Team(const Plan& plan, const Seat& seat) : plan_(plan), seat_(seat) {
    if (plan.meeting == Meeting::cluster) cuda::ClusterMail::open();
    if (plan.meeting == Meeting::grid) board_.claim(plan.teams);
  }

  // Gives the totals of added_channel. A block barrier must come before the next call.
  __device__ __forceinline__ Sums<Real> total(Sums<Real> (&sums)[kChannels]) {
    Sums<Real> total = across_block(sums);
    if (plan_.meeting == Meeting::cluster) total = across_cluster(total);
    if (plan_.meeting == Meeting::grid) total = across_grid(total);
    ++round_;
    return total;
  }

  __device__ __forceinline__ void after_last_total() const {
    if (plan_.meeting == Meeting::grid) board_.leave();
  }

  __device__ __forceinline__ void finish() const {
    if (plan_.meeting == Meeting::grid) board_.release();
  }

 private:
  __device__ bool adds() const { return added_channel(plan_) < plan_.group_channels; }

  template <int kUnroll, class Term>
  __device__ __forceinline__ Sums<Real> add_up(int terms, Term term) const {
    const int adders = 1 << plan_.adder_bits;
    Sums<Real> sum;
#pragma unroll 1
    for (int first = adds() ? adder(plan_) : terms; first < terms; first += kUnroll * adders) {
      Sums<Real> loaded[kUnroll];
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        if (first + i * adders < terms) loaded[i] = term(first + i * adders);
      }
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) sum.add(loaded[i]);
    }
    return {cuda::reduce_lanes(sum.plain, adders, cuda::Add{}),
            cuda::reduce_lanes(sum.weighted, adders, cuda::Add{})};
  }

  __device__ __forceinline__ Sums<Real> across_block(Sums<Real> (&sums)[kChannels]) const {
    const int lanes = kWalk == Walk::planes ? 1 : plan_.lanes.value();
    int place = seat_.active ? static_cast<int>(threadIdx.x) : -1;
    if (kWalk == Walk::planes || plan_.folds_in_warps) {
#pragma unroll(kWalk == Walk::planes ? 5 : 1)
      for (int distance = lanes; distance < kWarpThreads; distance *= 2) {
#pragma unroll
        for (Sums<Real>& sum : sums) {
          sum.add({__shfl_xor_sync(~0U, sum.plain, distance), __shfl_xor_sync(~0U, sum.weighted, distance)});
        }
      }
      const int in_warp = threadIdx.x % kWarpThreads;
      place = in_warp < lanes ? static_cast<int>(threadIdx.x) / kWarpThreads * lanes + in_warp : -1;
    }
    auto* table = shared_at<Sums<Real>>(plan_.shared.table);
    if (place >= 0) {
#pragma unroll
      for (int k = 0; k < kChannels; ++k) table[k * plan_.pitch + place] = sums[k];
    }
    __syncthreads();

    if constexpr (kWalk == Walk::columns) {
      return add_up<2>(plan_.levels * plan_.plane.value(), [&](int term) {
        const auto [level, element] = plan_.plane.split(term);
        const unsigned column = added_channel(plan_) * plan_.plane.value() + element;
        return table[column % kChannels * plan_.pitch + level * lanes + column / kChannels];
      });
    } else {
      return add_up<1>(plan_.levels, [&](int level) { return table[level * lanes + added_channel(plan_)]; });
    }
  }

  __device__ __forceinline__ Sums<Real> across_cluster(const Sums<Real>& of_block) const {
    const int peers = plan_.team_blocks.value();
    const int channels = plan_.group_channels;
    auto* inbox =
        shared_at<Sums<Real>>(plan_.shared.inbox) + round_ % 2 * peers * channels + added_channel(plan_);
    if (round_ == 0) cuda::ClusterMail::wait_until_all_open();
    if (threadIdx.x == 0) cuda::ClusterMail::expect(round_, peers * channels * sizeof(Sums<Real>));
    if (adds()) {
      Sums<Real>& mine = inbox[seat_.rank * channels];
#pragma unroll 1
      for (int peer = adder(plan_); peer < peers; peer += 1 << plan_.adder_bits) {
        cuda::ClusterMail::send(round_, peer, &mine.plain, of_block.plain);
        cuda::ClusterMail::send(round_, peer, &mine.weighted, of_block.weighted);
      }
    }
    __syncwarp();
    if (adds()) cuda::ClusterMail::receive_all(round_);
    return add_up<1>(peers, [&](int peer) { return inbox[peer * channels]; });
  }

  __device__ __forceinline__ Sums<Real> across_grid(const Sums<Real>& of_block) {
    using Pair = std::conditional_t<std::is_same_v<Real, float>, float2, double2>;
    const int peers = plan_.team_blocks.value();
    const int channels = plan_.group_channels;
    Pair* posts = board_.open_page<Pair>(round_) + seat_.team * peers * channels + added_channel(plan_);
    if (adds() && adder(plan_) == 0) posts[seat_.rank * channels] = {of_block.plain, of_block.weighted};
    board_.meet(round_, seat_.team, peers);
    return add_up<8>(peers, [&](int peer) {
      const Pair posted = __ldcg(posts + peer * channels);
      return Sums<Real>{posted.x, posted.y};
    });
  }

  const Plan& plan_;
  const Seat seat_;
  cuda::Board board_;
  int round_ = 0;
};

}  // namespace dnnshim::batch_norm
