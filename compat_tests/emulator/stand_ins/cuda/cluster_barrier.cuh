#pragma once

#include "emulator/barriers.h"
#include "emulator/threads.h"

namespace dnnshim::cuda {

using ClusterBarrier = std::uint64_t;

inline void init_cluster_barrier(ClusterBarrier* barrier, int arrivals) {
  emulator::init_mbarrier(barrier, arrivals);
}

inline void sync_cluster() { emulator::wait_for_cluster(); }

template <class Value>
void store_to_block(int block, void* place, const Value& value, ClusterBarrier* barrier) {
  emulator::store_to_block(block, place, std::as_bytes(std::span(&value, 1)), barrier);
}

inline void arrive_expecting(ClusterBarrier* barrier, int bytes) {
  emulator::expect_bytes(barrier, bytes);
  emulator::arrive(barrier);
}

inline void wait_for_stores(ClusterBarrier* barrier, unsigned parity) {
  emulator::wait_for_phase(barrier, parity);
}

}  // namespace dnnshim::cuda
