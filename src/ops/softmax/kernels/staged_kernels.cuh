#pragma once

#include "ops/softmax/kernels/stage.cuh"
#include "ops/softmax/kernels/teams.cuh"

// Kernels whose rows wait in shared memory. They differ in a thread's strand and in its team.
namespace dnnshim::softmax {

template <class Op, bool kStreams>
__global__ void __launch_bounds__(max_threads(Kernel::staged_rows))
    staged_rows(const __grid_constant__ KernelCall<typename Op::Real> call,
                const __grid_constant__ Plan plan) {
  using T = typename Op::Element;
  constexpr int kVector = cuda::kElementsPerVector<T>;
  const Strand strand = run_strand(plan, this_thread(), kVector, sizeof(T));
  Stage<Op, kVector, kStreams, Strand> stage(call, plan, strand);
  RowBlocks<T> team(plan, stage.first_output());
  Op::template staged<1>(call, stage, team);
}

template <class Op, int kVector, bool kStreams, class StrandType>
__device__ __forceinline__ void run_columns(const KernelCall<typename Op::Real>& call, const Plan& plan,
                                            const StrandType& strand) {
  Stage<Op, kVector, kStreams, StrandType> stage(call, plan, strand);
  ColumnBlocks<typename Op::Element, kVector> team(plan, strand.seat, stage.scratch());
  Op::template staged<kVector>(call, stage, team);
}

// Serves folded_columns too.
template <class Op, int kVector, bool kStreams>
__global__ void __launch_bounds__(max_threads(Kernel::staged_columns), kStreams ? 1 : 2)
    staged_columns(const __grid_constant__ KernelCall<typename Op::Real> call,
                   const __grid_constant__ Plan plan) {
  run_columns<Op, kVector, kStreams>(
      call, plan,
      plan.kernel == Kernel::folded_columns
          ? run_strand(plan, this_thread(), kVector, sizeof(typename Op::Element))
          : band_strand(plan, this_thread(), kVector));
}

template <class Op>
__global__ void __launch_bounds__(max_threads(Kernel::strided), 2)
    strided(const __grid_constant__ KernelCall<typename Op::Real> call, const __grid_constant__ Plan plan) {
  run_columns<Op, 1, true>(call, plan, loose_strand(plan, this_thread()));
}

}  // namespace dnnshim::softmax
