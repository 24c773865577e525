#pragma once

#include <cutlass/arch/barrier.h>
#include <cutlass/arch/reg_reconfig.h>

#include <cute/arch/copy_sm90_tma.hpp>

#include "matrix/tensor_maps.h"

// Hopper's instructions for kernels whose warps are producers or consumers: TMA, barriers and registers.
namespace dnnshim::matrix {

using Mbarrier = std::uint64_t;

// A kernel that has no static shared memory gets the alignment that panels need.
__device__ __forceinline__ char* aligned_shared() {
  extern __shared__ __align__(1024) char aligned_shared_bytes[];
  return aligned_shared_bytes;
}

__device__ __forceinline__ void init_mbarrier(Mbarrier* barrier, int arrivals) {
  cutlass::arch::ClusterBarrier::init(barrier, arrivals);
}

__device__ __forceinline__ void arrive(Mbarrier* barrier) { cutlass::arch::ClusterBarrier::arrive(barrier); }

// The barrier's phase then waits for these bytes too.
__device__ __forceinline__ void expect_bytes(Mbarrier* barrier, int bytes) {
  cutlass::arch::ClusterTransactionBarrier::expect_transaction(barrier, bytes);
}

// Returns once the phase of this parity is over. On a new barrier that holds for parity 1.
__device__ __forceinline__ void wait_for_phase(Mbarrier* barrier, unsigned parity) {
  cutlass::arch::ClusterBarrier::wait(barrier, parity);
  asm volatile("" ::: "memory");
}

__device__ __forceinline__ void tma_load(void* shared, const TensorMap& map, const Coordinates& first,
                                         Mbarrier* barrier) {
  cute::SM90_TMA_LOAD_5D::copy(&map, barrier,
                               static_cast<std::uint64_t>(cute::TMA::CacheHintSm90::EVICT_NORMAL), shared,
                               first[0], first[1], first[2], first[3], first[4]);
}

// What lies outside the tensor is dropped.
__device__ __forceinline__ void tma_store(const void* shared, const TensorMap& map,
                                          const Coordinates& first) {
  cute::SM90_TMA_STORE_5D::copy(&map, shared, first[0], first[1], first[2], first[3], first[4]);
  cute::tma_store_arrive();
}

// Whole vectors.
__device__ __forceinline__ void bulk_load(void* shared, const void* global, int bytes, Mbarrier* barrier) {
  cute::SM90_BULK_COPY_G2S::copy(global, barrier, shared, bytes);
}

// Starts to add whole vectors to global memory, atomically.
__device__ __forceinline__ void bulk_add(float* global, const float* shared, int bytes) {
  asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;" ::"l"(global),
               "r"(static_cast<unsigned>(__cvta_generic_to_shared(shared))), "r"(bytes)
               : "memory");
  cute::tma_store_arrive();
}

// Until this thread's stores and additions have read their shared memory. It must also do so before it ends.
__device__ __forceinline__ void wait_for_bulk_reads() { cute::tma_store_wait<0>(); }

// Shows this thread's writes in shared memory to TMA and WGMMA. CUTLASS's lets the compiler move them.
__device__ __forceinline__ void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Named barriers count from 0 here, and are apart from that of __syncthreads.
__device__ __forceinline__ void sync_named(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier + 1), "r"(threads) : "memory");
}

__device__ __forceinline__ void arrive_named(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier + 1), "r"(threads) : "memory");
}

// A whole warpgroup calls one of these. The second waits until others have given up enough.
template <int kRegisters>
__device__ __forceinline__ void lower_registers_to() {
  cutlass::arch::warpgroup_reg_dealloc<kRegisters>();
}

template <int kRegisters>
__device__ __forceinline__ void raise_registers_to() {
  cutlass::arch::warpgroup_reg_alloc<kRegisters>();
}

}  // namespace dnnshim::matrix
