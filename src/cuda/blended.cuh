#pragma once

#include "cuda/factors.h"
#include "cuda/pack.cuh"

namespace dnnshim::cuda {

template <class T>
__device__ __forceinline__ RealFor<T> widened(T element) {
  return static_cast<RealFor<T>>(element);
}

// Stores a vector of results. With beta 0 the output is not read.
template <int N, class T>
__device__ __forceinline__ void store_blended(T* output, const RealFor<T>* results,
                                              const BlendFactors& blend) {
  using Real = RealFor<T>;
  Real values[N];
#pragma unroll
  for (int k = 0; k < N; ++k) values[k] = blend.alpha.as<Real>() * results[k];
  if (blend.beta.as<Real>() != 0) {
    Real old[N];
    widen(load<N>(output), old);
#pragma unroll
    for (int k = 0; k < N; ++k) values[k] += blend.beta.as<Real>() * old[k];
  }
  store_whole(output, narrow<T, N>(values));
}

}  // namespace dnnshim::cuda
