#pragma once

#include <cstdint>
#include <span>

#include "matrix/tensor_box.h"

// Hopper's barriers, and the loads that complete on them. A load's target holds NaN until a thread waits for
// its barrier.
namespace dnnshim::emulator {

void init_mbarrier(const std::uint64_t* barrier, int arrivals);
void arrive(const std::uint64_t* barrier);
void expect_bytes(const std::uint64_t* barrier, int bytes);
void wait_for_phase(const std::uint64_t* barrier, unsigned parity);

void tma_load(void* shared, const matrix::TensorBox& tensor, const matrix::Coordinates& first,
              const std::uint64_t* barrier);
void tma_store(const void* shared, const matrix::TensorBox& tensor, const matrix::Coordinates& first);
void bulk_load(void* shared, const void* global, int bytes, const std::uint64_t* barrier);

// st.async. `place` and `barrier` are this block's addresses for the same in that block.
void store_to_block(int block, void* place, std::span<const std::byte> value, const std::uint64_t* barrier);

void arrive_named(int barrier, int threads);
void sync_named(int barrier, int threads);

}  // namespace dnnshim::emulator
