#pragma once

#include <cooperative_groups.h>

#include "cuda/cluster.cuh"
#include "cuda/reduce.cuh"
#include "ops/softmax/kernels/tensors.cuh"
#include "ops/softmax/plan/limits.h"

// A team is the threads that share a row. Each kind reduces one value a column, in place.
namespace dnnshim::softmax {

// A kernel takes a maximum at most once, and then a sum once.
inline constexpr int kMaximumRound = 0;
inline constexpr int kSumRound = 1;

template <class Derived>
struct Team {
  template <class Real, int kColumns>
  __device__ __forceinline__ void maximum(Real (&values)[kColumns]) {
    static_cast<Derived*>(this)->template reduce<kMaximumRound>(values, cuda::Max{});
  }

  template <class Real, int kColumns>
  __device__ __forceinline__ void sum(Real (&values)[kColumns]) {
    static_cast<Derived*>(this)->template reduce<kSumRound>(values, cuda::Add{});
  }
};

struct LoneThread : Team<LoneThread> {
  template <int kRound, class Values, class Op>
  __device__ void reduce(Values& /*values*/, Op /*op*/) {}
};

template <bool kMayBeBlock>
struct Lanes : Team<Lanes<kMayBeBlock>> {
  int count;

  __device__ explicit Lanes(int lanes) : count(lanes) {}

  template <int kRound, class Real, class Op>
  __device__ __forceinline__ void reduce(Real (&value)[1], Op op) {
    value[0] = kMayBeBlock && count > kWarpThreads ? cuda::reduce_block<kRound>(value[0], op)
                                                   : cuda::reduce_lanes(value[0], count, op);
  }
};

using WarpLanes = Lanes<false>;
using LanesOrBlock = Lanes<true>;

// The other blocks of a team, when they form a cluster.
template <class Real>
class Peers {
 public:
  __device__ explicit Peers(const Plan& plan)
      : count_(plan.cooperative ? 1 : plan.team_blocks.value()),
        rank_(plan.team_blocks.split(static_cast<int>(blockIdx.x)).remainder) {
    if (count_ > 1) cuda::ClusterMail::open();
  }

  __device__ int count() const { return count_; }
  __device__ int rank() const { return rank_; }

  // In which each block sends every block `values` totals.
  __device__ void begin_round(int round, int values) {
    if (!met_) cuda::ClusterMail::wait_until_all_open();
    met_ = true;
    if (threadIdx.x == 0) cuda::ClusterMail::expect(round, count_ * values * static_cast<int>(sizeof(Real)));
  }

 private:
  int count_;
  int rank_;
  bool met_ = false;
};

// One or more blocks on one row: a cluster, or part of a cooperative grid.
template <class T>
class RowBlocks : public Team<RowBlocks<T>> {
  using Real = RealFor<T>;
  static constexpr int kVector = cuda::kElementsPerVector<T>;

 public:
  // `own_output` is where this thread's first vector of results will go.
  __device__ RowBlocks(const Plan& plan, T* own_output)
      : plan_(plan), peers_(plan), own_output_(own_output) {}

  template <int kRound, class Op>
  __device__ __forceinline__ void reduce(Real (&value)[1], Op op) {
    value[0] = cuda::reduce_block<kRound>(value[0], op);
    if (plan_.cooperative) {
      value[0] = across_grid<kRound>(value[0], op);
    } else if (peers_.count() > 1) {
      value[0] = across_cluster<kRound>(value[0], op);
    }
    first_round_ = false;
  }

 private:
  // Its first vector is whole wherever the row starts in a cache line, and is held on chip.
  static constexpr int kLender = kCacheLineBytes / kVectorBytes;

  template <int kRound, class Op>
  __device__ __forceinline__ Real across_cluster(Real of_block, Op op) {
    __shared__ Real inbox[kWarpThreads];
    const int thread = static_cast<int>(threadIdx.x);
    peers_.begin_round(kRound, 1);
    if (thread < peers_.count()) cuda::ClusterMail::send(kRound, thread, inbox + peers_.rank(), of_block);
    cuda::ClusterMail::receive_all(kRound);
    const int lane = thread % kWarpThreads;
    return cuda::reduce_lanes(lane < peers_.count() ? inbox[lane] : Op::template kIdentity<Real>,
                              kWarpThreads, op);
  }

  // The call has no workspace, and a buffer of ours would race between streams and graph replays. So each
  // block publishes through a vector of the output that it is about to overwrite, and puts it back for beta.
  template <int kRound, class Op>
  __device__ __forceinline__ Real across_grid(Real of_block, Op op) const {
    const int thread = static_cast<int>(threadIdx.x);
    const auto slot = [&](int rank) {
      T* lent = own_output_ + ((rank - peers_.rank()) * plan_.threads + kLender - thread) * kVector;
      return reinterpret_cast<volatile Real*>(lent) + kRound;
    };
    if (thread == kLender) {
      if (first_round_) cuda::store(borrowed(), cuda::load<kVector>(own_output_));
      cuda::compiler_barrier();
      *slot(peers_.rank()) = of_block;
    }
    cooperative_groups::this_grid().sync();
    Real partial = Op::template kIdentity<Real>;
#pragma unroll 1
    for (int rank = thread; rank < plan_.team_blocks.value(); rank += plan_.threads) {
      partial = op(partial, Real{*slot(rank)});
    }
    const Real total = cuda::reduce_block<kRound + cuda::ClusterMail::kRounds>(partial, op);
    if (kRound == kSumRound) {
      cooperative_groups::this_grid().sync();
      if (thread == kLender) cuda::store(own_output_, cuda::load<kVector>(borrowed()));
    }
    return total;
  }

  static __device__ T* borrowed() {
    __shared__ uint4 vector;
    return reinterpret_cast<T*>(&vector);
  }

  const Plan& plan_;
  Peers<Real> peers_;
  T* own_output_;
  bool first_round_ = true;
};

// A block or cluster on many columns at once, through a table in shared memory.
template <class T, int kVector>
class ColumnBlocks : public Team<ColumnBlocks<T, kVector>> {
  using Real = RealFor<T>;

 public:
  __device__ ColumnBlocks(const Plan& plan, const Seat& seat, Real* scratch)
      : plan_(plan),
        peers_(plan),
        seat_(seat),
        table_(scratch),
        totals_(scratch + plan.depth * plan.pitch + kVector) {}

  template <int kRound, class Op>
  __device__ __forceinline__ void reduce(Real (&values)[kVector], Op op) {
    if (plan_.depth == 1 && peers_.count() == 1) return;
    if (seat_.slot >= 0) {
      constexpr int kAtOnce = std::min(kVector, cuda::kElementsPerVector<Real>);
#pragma unroll
      for (int k = 0; k < kVector; k += kAtOnce) {
        cuda::store(table_ + seat_.slot + k, cuda::narrow<Real, kAtOnce>(values + k));
      }
    }
    __syncthreads();
    reduce_table<kRound>(op);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kVector; ++k) values[k] = totals_[seat_.column + k];
  }

 private:
  static constexpr int kLevelsForOneThread = 16;

  // 16-bit results would not show what compensation saves.
  template <class Op>
  using Total = std::conditional_t<std::is_same_v<Op, cuda::Add> && sizeof(T) != 2,
                                   cuda::CompensatedSum<Real>, cuda::Running<Real, Op>>;

  template <int kUnroll, class Op>
  __device__ __forceinline__ Real fold(int column, int first_level, int level_step, int levels,
                                       Op /*op*/) const {
    Total<Op> total{table_[seat_.slot_of(plan_, first_level, column, kVector)]};
#pragma unroll kUnroll
    for (int level = first_level + level_step; level < levels; level += level_step) {
      total.add(table_[seat_.slot_of(plan_, level, column, kVector)]);
    }
    return total.value();
  }

  template <class Visit>
  __device__ __forceinline__ void for_own_columns(Visit visit) const {
#pragma unroll 1
    for (int column = static_cast<int>(threadIdx.x); column < plan_.width.value(); column += plan_.threads) {
      visit(column);
    }
  }

  // Repeated past the end, where a folded slab's vectors wrap round.
  __device__ __forceinline__ void publish(int column, Real total) const {
#pragma unroll 1
    for (; column < plan_.width.value() + kVector - 1; column += plan_.width.value()) totals_[column] = total;
  }

  template <int kRound, class Op>
  __device__ __forceinline__ void reduce_table(Op op) {
    const int width = plan_.width.value();
    int levels = plan_.depth;
    if (levels > kLevelsForOneThread && plan_.threads >= 2 * width) {
      const auto [level, column] = plan_.width.split(static_cast<int>(threadIdx.x));
      levels = min(plan_.width.split(plan_.threads).quotient, kLevelsForOneThread);
      // Not unrolled: that would cost a division, to count the steps.
      if (level < levels) {
        table_[seat_.slot_of(plan_, level, column, kVector)] =
            fold<1>(column, level, levels, plan_.depth, op);
      }
      __syncthreads();
    }
    if (peers_.count() == 1) {
      for_own_columns([&](int column) { publish(column, fold<4>(column, 0, 1, levels, op)); });
      return;
    }

    Real* inbox = totals_ - kVector + padded_totals(width, kVector) + kRound * peers_.count() * width;
    peers_.begin_round(kRound, width);
    for_own_columns([&](int column) {
      const Real of_block = fold<4>(column, 0, 1, levels, op);
#pragma unroll 1
      for (int peer = 0; peer < peers_.count(); ++peer) {
        cuda::ClusterMail::send(kRound, peer, inbox + peers_.rank() * width + column, of_block);
      }
    });
    for_own_columns([&](int column) {
      cuda::ClusterMail::receive_all(kRound);
      Total<Op> total{inbox[column]};
#pragma unroll 2
      for (int peer = 1; peer < peers_.count(); ++peer) total.add(inbox[peer * width + column]);
      publish(column, total.value());
    });
  }

  const Plan& plan_;
  Peers<Real> peers_;
  Seat seat_;
  Real* table_;
  Real* totals_;
};

}  // namespace dnnshim::softmax
