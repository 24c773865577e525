#pragma once

#include <cstring>

#include "core/status.h"
#include "emulator/barriers.h"

namespace dnnshim::matrix {

using Mbarrier = std::uint64_t;

using emulator::arrive;
using emulator::arrive_named;
using emulator::bulk_load;
using emulator::expect_bytes;
using emulator::init_mbarrier;
using emulator::sync_named;
using emulator::wait_for_phase;

// Named apart from the library's own, which a test may link too.
inline namespace emulated {

inline Status encode(const TensorBox& box, TensorMap& map) {
  static_assert(sizeof box <= sizeof map);
  const int row_bytes = box.box[0] * size_of(box.type);
  if (!box.fits_tma() || !is_aligned(box.data) || (box.swizzle_bytes != 0 && box.swizzle_bytes != row_bytes))
    throw std::logic_error("the driver would not encode this tensor map");
  std::memcpy(&map, &box, sizeof box);
  return {};
}

}  // namespace emulated

inline char* aligned_shared() { return reinterpret_cast<char*>(emulator::shared_memory()); }

inline void tma_load(void* shared, const TensorMap& map, const Coordinates& first, Mbarrier* barrier) {
  TensorBox box;
  std::memcpy(static_cast<void*>(&box), &map, sizeof box);
  emulator::tma_load(shared, box, first, barrier);
}

inline void tma_store(const void* shared, const TensorMap& map, const Coordinates& first) {
  TensorBox box;
  std::memcpy(static_cast<void*>(&box), &map, sizeof box);
  emulator::tma_store(shared, box, first);
}

inline void bulk_add(float* global, const float* shared, int bytes) {
  for (std::size_t k = 0; k < bytes / sizeof(float); ++k) global[k] += shared[k];
}

inline void wait_for_bulk_reads() {}

inline void fence_async_proxy() {}

template <int kRegisters>
void lower_registers_to() {}

template <int kRegisters>
void raise_registers_to() {}

}  // namespace dnnshim::matrix
