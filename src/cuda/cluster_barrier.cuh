#pragma once

#include <cstdint>

#include "cuda/pack.cuh"

// Stores to the shared memory of a cluster's other blocks (DSMEM), and the mbarriers that count their bytes.
// Before sm_90 plans have no clusters, and these compile to nothing.
namespace dnnshim::cuda {

using ClusterBarrier = std::uint64_t;

// By one thread, before sync_cluster.
__device__ __forceinline__ void init_cluster_barrier([[maybe_unused]] ClusterBarrier* barrier,
                                                     [[maybe_unused]] int arrivals) {
#if __CUDA_ARCH__ >= 900
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(barrier));
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;\nfence.mbarrier_init.release.cluster;" ::"r"(address),
               "r"(arrivals)
               : "memory");
#endif
}

// After it, blocks may store to each other. It does not order accesses to global memory, since that fence
// would wait on the whole memory system.
__device__ __forceinline__ void sync_cluster() {
  __syncthreads();
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
#endif
}

// `place` and `barrier` are this block's addresses for the same in that block. Value has 4, 8 or 16 bytes.
template <class Value>
__device__ __forceinline__ void store_to_block([[maybe_unused]] int block, [[maybe_unused]] void* place,
                                               [[maybe_unused]] const Value& value,
                                               [[maybe_unused]] ClusterBarrier* barrier) {
#if __CUDA_ARCH__ >= 900
  const auto in_block = [&](const void* pointer) {
    auto address = static_cast<unsigned>(__cvta_generic_to_shared(pointer));
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
    return address;
  };
  const auto word = detail::same_bits<detail::Word<sizeof value>>(value);
#define DNNSHIM_ST_ASYNC(type, operands, ...)                                                   \
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes." type " [%0], " operands \
               ", [%1];" ::"r"(in_block(place)),                                                \
               "r"(in_block(barrier)), __VA_ARGS__                                              \
               : "memory")
  if constexpr (sizeof value == 16) {
    DNNSHIM_ST_ASYNC("v4.b32", "{%2, %3, %4, %5}", "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w));
  } else if constexpr (sizeof value == 8) {
    DNNSHIM_ST_ASYNC("v2.b32", "{%2, %3}", "r"(word.x), "r"(word.y));
  } else {
    DNNSHIM_ST_ASYNC("b32", "%2", "r"(word));
  }
#undef DNNSHIM_ST_ASYNC
#endif
}

// The phase then waits for these bytes too. They may have come already.
__device__ __forceinline__ void arrive_expecting([[maybe_unused]] ClusterBarrier* barrier,
                                                 [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(barrier));
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
               : "memory");
#endif
}

// It acquires at the block's scope. On sm_90 the cluster's scope only adds an invalidation of L1, which
// stores to shared memory do not need.
__device__ __forceinline__ void wait_for_stores([[maybe_unused]] ClusterBarrier* barrier,
                                                [[maybe_unused]] unsigned parity) {
#if __CUDA_ARCH__ >= 900
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(barrier));
  asm volatile(
      "{ .reg .pred done;\nagain: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1, 10000000;\n"
      "@!done bra again; }" ::"r"(address),
      "r"(parity)
      : "memory");
#endif
}

}  // namespace dnnshim::cuda
