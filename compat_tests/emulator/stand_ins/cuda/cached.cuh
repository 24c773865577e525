#pragma once

#include "cuda/pack.cuh"

namespace dnnshim::cuda {

using emulator::end_copy_batch;

inline void prefetch(const void*) {}

template <int kPending>
void wait_for_copy_batches() {
  emulator::finish_copy_batches(kPending);
}

}  // namespace dnnshim::cuda
