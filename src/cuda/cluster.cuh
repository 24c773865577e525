#pragma once

#include <cstdint>

namespace dnnshim::cuda {

// Lets the blocks of a cluster write into each other's shared memory and wait for what they are owed.
// A cluster barrier would do the same, but its fence waits on the whole memory system, and it would need
// a second barrier to keep a block alive for its readers.
//
// Rounds count from 0, and in each every block hears from every other. So none gets two ahead, and the
// barriers and inboxes of two rounds serve any number.
//
// Plans use clusters only where the code was built for them; elsewhere this compiles to nothing.
class ClusterMail {
 public:
  static constexpr int kRounds = 2;

  // Every thread of the cluster calls this, early.
  static __device__ __forceinline__ void open() {
#if __CUDA_ARCH__ >= 900
    // One thread and constant addresses: compute-sanitizer misplaces an initialisation that differs by lane.
    if (threadIdx.x == 0) {
#pragma unroll
      for (int round = 0; round < kRounds; ++round) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier(round)) : "memory");
      }
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
#endif
  }

  // Every thread calls this once before the first send.
  static __device__ __forceinline__ void wait_until_all_open() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
  }

  // One thread of each block says how much the round will bring it. Mail may arrive before this.
  static __device__ __forceinline__ void expect([[maybe_unused]] int round, [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier(round)), "r"(bytes)
                 : "memory");
#endif
  }

  // Writes to the place in the peer's shared memory that `inbox` has in ours.
  template <class Real>
  static __device__ __forceinline__ void send([[maybe_unused]] int round, [[maybe_unused]] int peer,
                                              [[maybe_unused]] Real* inbox, [[maybe_unused]] Real value) {
#if __CUDA_ARCH__ >= 900
    const unsigned target = at_peer(shared_address(inbox), peer);
    const unsigned signal = at_peer(barrier(round), peer);
    if constexpr (sizeof(Real) == 4) {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f32 [%0], %1, [%2];" ::"r"(target),
          "f"(value), "r"(signal)
          : "memory");
    } else {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f64 [%0], %1, [%2];" ::"r"(target),
          "d"(value), "r"(signal)
          : "memory");
    }
#endif
  }

  static __device__ __forceinline__ void receive_all([[maybe_unused]] int round) {
#if __CUDA_ARCH__ >= 900
    unsigned arrived = 0;
    while (arrived == 0) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2, %3; selp.u32 %0, 1, 0, p; }"
          : "=r"(arrived)
          : "r"(barrier(round)), "r"(round / kRounds % 2), "r"(kPatienceNanoseconds)
          : "memory");
    }
#endif
  }

 private:
  // A thread sleeps this long unless mail wakes it. Polling instead floods racecheck's log.
  static constexpr unsigned kPatienceNanoseconds = 10'000'000;

  static __device__ unsigned shared_address(const void* pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
  }

  static __device__ unsigned barrier(int round) {
    __shared__ std::uint64_t barriers[kRounds];
    return shared_address(barriers + round % kRounds);
  }

#if __CUDA_ARCH__ >= 900
  static __device__ unsigned at_peer(unsigned address, int peer) {
    unsigned mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(peer));
    return mapped;
  }
#endif
};

}  // namespace dnnshim::cuda
