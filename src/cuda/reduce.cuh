#pragma once

#include <cuda/std/limits>

// Reductions in a fixed order, so that results repeat bit for bit. Every thread gets the result.
namespace dnnshim::cuda {

template <class Real>
inline constexpr Real kInfinity = ::cuda::std::numeric_limits<Real>::infinity();

// Skips NaN.
struct Max {
  template <class Real>
  static constexpr Real kIdentity = -kInfinity<Real>;

  template <class Real>
  __device__ Real operator()(Real a, Real b) const {
    return fmax(a, b);
  }
};

struct Add {
  template <class Real>
  static constexpr Real kIdentity = 0;

  template <class Real>
  __device__ Real operator()(Real a, Real b) const {
    return a + b;
  }
};

// A reduction taken term by term.
template <class Real, class Op>
struct Running {
  Real total;

  __device__ void add(Real term) { total = Op{}(total, term); }
  __device__ Real value() const { return total; }
};

// A sum that also collects what each addition rounds away.
template <class Real>
struct CompensatedSum {
  Real total;
  Real lost = 0;

  __device__ void add(Real term) {
    const Real sum = total + term;
    const Real taken = sum - total;
    lost += (total - (sum - taken)) + (term - taken);
    total = sum;
  }

  __device__ Real value() const { return isfinite(total) ? total + lost : total; }
};

// Combines term(kFirst) ... term(kFirst + kCount - 1) pairwise: less rounding error, and independent steps.
template <int kCount, int kFirst = 0, class Op, class Term>
__device__ __forceinline__ auto reduce_tree(Op op, Term term) {
  if constexpr (kCount == 1) {
    return term(kFirst);
  } else {
    const auto left = reduce_tree<kCount / 2, kFirst>(op, term);
    return op(left, reduce_tree<kCount - kCount / 2, kFirst + kCount / 2>(op, term));
  }
}

// Over aligned groups of `lanes` threads, a power of two; 32 or more means the warp.
template <class Real, class Op>
__device__ __forceinline__ Real reduce_lanes(Real value, int lanes, Op op) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    if (distance >= lanes) break;
    value = op(value, __shfl_xor_sync(0xffffffffU, value, distance));
  }
  return value;
}

// Each reduction in a kernel takes its own kRound, which saves the barrier that would free its memory.
template <int kRound, class Real, class Op>
__device__ __forceinline__ Real reduce_block(Real value, Op op) {
  __shared__ Real of_warp[32];
  const unsigned lane = threadIdx.x % 32;
  value = reduce_lanes(value, 32, op);
  if (blockDim.x == 32) return value;
  if (lane == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return reduce_lanes(lane < blockDim.x / 32 ? of_warp[lane] : Op::template kIdentity<Real>, 32, op);
}

}  // namespace dnnshim::cuda
