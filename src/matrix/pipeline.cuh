#pragma once

#include "matrix/shared_tiles.h"
#include "matrix/tma.cuh"

// A block of one producer warpgroup and some consumer warpgroups, and the rings of buffers between them.
namespace dnnshim::matrix {

// Each warp has its own copy, and calls it as a whole.
class Pipeline {
 public:
  // A block numbers its pipelines from 0.
  __device__ __forceinline__ Pipeline(int number, int stages)
      : barriers_(reinterpret_cast<Barriers*>(aligned_shared())[number]), stages_(stages) {}

  // By one thread, before a barrier of the block.
  __device__ __forceinline__ void init(int producers, int consumers) const {
    for (int s = 0; s < stages_; ++s) {
      init_mbarrier(&barriers_.full[s], producers);
      init_mbarrier(&barriers_.empty[s], consumers);
    }
    fence_async_proxy();
  }

  __device__ __forceinline__ int stage() const { return stage_; }

  // A producer acquires a stage, starts loads that complete on its barrier, and commits it.
  __device__ __forceinline__ void acquire() const { wait_for_phase(&barriers_.empty[stage_], parity_ ^ 1); }
  __device__ __forceinline__ Mbarrier* barrier() const { return &barriers_.full[stage_]; }
  __device__ __forceinline__ void commit() { leave(barriers_.full); }

  // A consumer waits for a stage, reads it, and releases it.
  __device__ __forceinline__ void wait() const { wait_for_phase(barrier(), parity_); }
  __device__ __forceinline__ void release() { leave(barriers_.empty); }

  // With these each thread counts in `init`, and not each warp. racecheck sees no order between the accesses
  // of lanes that did not arrive themselves.
  __device__ __forceinline__ void commit_by_thread() { leave_by_thread(barriers_.full); }
  __device__ __forceinline__ void release_by_thread() { leave_by_thread(barriers_.empty); }

 private:
  struct Barriers {
    Mbarrier full[kMostStages];
    Mbarrier empty[kMostStages];
  };
  static_assert(4 * sizeof(Barriers) <= kBarrierBytes);

  __device__ __forceinline__ void leave(Mbarrier* barriers) {
    __syncwarp();
    if (threadIdx.x % kWarpThreads == 0) arrive(barriers + stage_);
    advance();
  }

  __device__ __forceinline__ void leave_by_thread(Mbarrier* barriers) {
    arrive(barriers + stage_);
    advance();
  }

  __device__ __forceinline__ void advance() {
    if (++stage_ == stages_) stage_ = 0, parity_ ^= 1;
  }

  Barriers& barriers_;
  int stages_;
  int stage_ = 0;
  unsigned parity_ = 0;
};

// The shuffle tells the compiler that a warp agrees, so that descriptors stay in uniform registers.
__device__ __forceinline__ int uniform_warp_index() {
  return __shfl_sync(~0U, static_cast<int>(threadIdx.x) / kWarpThreads, 0);
}

// Calls produce(warp) in the first warpgroup and consume(warp) in the others, counting each kind from 0. The
// consumers get the registers that the producers do not keep. The kernel needs
// __launch_bounds__(threads, kBlocks), which makes it start with its whole share of a multiprocessor.
template <int kConsumers, int kProducerRegisters, int kBlocks = 1, class Produce, class Consume>
__device__ __forceinline__ void specialize_warps(Produce produce, Consume consume) {
  constexpr int kRegistersOfLane = 512 / kBlocks;  // over one warp of each warpgroup
  constexpr int kAtStart = kRegistersOfLane / (kConsumers + 1) / 8 * 8;
  constexpr int kConsumerRegisters = (kAtStart * (kConsumers + 1) - kProducerRegisters) / kConsumers / 8 * 8;
  static_assert(kConsumers > 1 && kProducerRegisters < kAtStart);
  __syncthreads();
  if (const int warp = uniform_warp_index(); warp < kWarpgroupWarps) {
    lower_registers_to<kProducerRegisters>();
    produce(warp);
  } else {
    raise_registers_to<kConsumerRegisters>();
    consume(warp - kWarpgroupWarps);
  }
}

}  // namespace dnnshim::matrix
