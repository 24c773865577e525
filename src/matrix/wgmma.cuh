#pragma once

#define CUTE_SM90_EXTENDED_MMA_SHAPES_ENABLED
#include <cute/arch/mma_sm90.hpp>
#include <utility>

#include "cuda/pack.cuh"
#include "matrix/shared_tiles.h"

// Hopper's tensor core instruction, which a warpgroup issues and later waits for. Each of its warps has 16
// rows, in the fragments of mma.sync.
namespace dnnshim::matrix {

namespace detail {

template <class T>
using Multiplied =
    std::conditional_t<std::is_same_v<T, float>, cutlass::tfloat32_t,
                       std::conditional_t<std::is_same_v<T, __half>, cutlass::half_t, cutlass::bfloat16_t>>;

template <class T, bool kIsTransposed, int kGroups, class Left, int... kIndex>
__device__ __forceinline__ void wgmma(float (&sums)[kGroups][4], const Left& a, Descriptor b, bool adds,
                                      std::integer_sequence<int, kIndex...>) {
  using namespace cute::SM90::GMMA;
  using In = Multiplied<T>;
  using Shape = cute::Shape<cute::_64, cute::Int<8 * kGroups>, cute::Int<kSliceBytes / sizeof(T)>>;
  constexpr Major kMajor = kIsTransposed ? Major::MN : Major::K;
  const ScaleOut keeps = adds ? ScaleOut::One : ScaleOut::Zero;
  if constexpr (std::is_same_v<Left, Descriptor>) {
    using Atom = decltype(ss_op_selector<In, In, float, Shape, Major::K, kMajor>());
    Atom::fma(a.bits(), b.bits(), sums[kIndex / 4][kIndex % 4]..., keeps);
  } else if constexpr (std::is_same_v<Left, TransposedLeft>) {
    using Atom = decltype(ss_op_selector<In, In, float, Shape, Major::MN, kMajor>());
    Atom::fma(a.descriptor.bits(), b.bits(), sums[kIndex / 4][kIndex % 4]..., keeps);
  } else {
    using Atom = decltype(rs_op_selector<In, In, float, Shape, Major::K, kMajor>());
    Atom::fma(a.x, a.y, a.z, a.w, b.bits(), sums[kIndex / 4][kIndex % 4]..., keeps);
  }
}

}  // namespace detail

// Starts sums (+)= a b, for one slice. `a` is a Descriptor, a TransposedLeft, or a fragment in a uint4.
template <class T, bool kIsTransposed, int kGroups, class Left>
__device__ __forceinline__ void wgmma(float (&sums)[kGroups][4], const Left& a, Descriptor b, bool adds) {
  detail::wgmma<T, kIsTransposed>(sums, a, b, adds, std::make_integer_sequence<int, 4 * kGroups>());
}

// Comes between other uses of their registers and the WGMMAs of a batch.
__device__ __forceinline__ void start_wgmma_batch() { cute::warpgroup_arrive(); }
__device__ __forceinline__ void end_wgmma_batch() { cute::warpgroup_commit_batch(); }

template <int kPending>
__device__ __forceinline__ void wait_for_wgmma_batches() {
  cute::warpgroup_wait<kPending>();
}

// The compiler does not know that the functions above concern these registers. This keeps it from moving
// their other uses across.
template <class Register>
__device__ __forceinline__ void pin(Register& value) {
  cute::warpgroup_fence_operand(value);
}

__device__ __forceinline__ void pin(uint4& fragment) {
  pin(fragment.x), pin(fragment.y), pin(fragment.z), pin(fragment.w);
}

template <class Element, int kCount>
__device__ __forceinline__ void pin(Element (&array)[kCount]) {
#pragma unroll
  for (Element& element : array) pin(element);
}

}  // namespace dnnshim::matrix
