#pragma once

#include "cuda/pack.cuh"
#include "emulator/wgmma.h"
#include "matrix/shared_tiles.h"

namespace dnnshim::matrix {

using emulator::end_wgmma_batch;
using emulator::start_wgmma_batch;

inline std::uint64_t operand_of(Descriptor a) { return a.bits(); }
inline std::uint64_t operand_of(TransposedLeft a) { return a.descriptor.bits(); }
inline std::array<unsigned, 4> operand_of(const uint4& a) { return {a.x, a.y, a.z, a.w}; }

template <class T, bool kIsTransposed, int kGroups, class Left>
void wgmma(float (&sums)[kGroups][4], const Left& a, Descriptor b, bool adds) {
  constexpr ElementType kType = std::is_same_v<T, float>    ? ElementType::f32
                                : std::is_same_v<T, __half> ? ElementType::f16
                                                            : ElementType::bf16;
  emulator::start_wgmma({kType,
                         {&sums[0][0], 4 * kGroups},
                         operand_of(a),
                         b.bits(),
                         std::is_same_v<Left, TransposedLeft>,
                         kIsTransposed,
                         adds});
}

template <int kPending>
void wait_for_wgmma_batches() {
  emulator::finish_wgmma_batches(kPending);
}

template <class Registers>
void pin(Registers&) {}

}  // namespace dnnshim::matrix
