#pragma once

#include "cuda/blended.cuh"
#include "cuda/exponential.cuh"
#include "cuda/reciprocal.cuh"
#include "ops/local_norm/problem.h"

namespace dnnshim::local_norm {

inline constexpr int kThreads = 128;

struct KernelCall {
  Problem problem;
  Operands operands;
  int span;
  cuda::Factor weight;
  cuda::Factor k;
  cuda::Factor minus_power;
  cuda::Factor slope;  // 2 * weight * power
  cuda::BlendFactors blend;

  template <class Real>
  __device__ Real base(Real sum_of_squares) const {
    return fma(weight.as<Real>(), sum_of_squares, k.as<Real>());
  }
};

// base ^ exponent. Like any such power, it is good to about |log2(result)| units in the last place.
__device__ __forceinline__ float power_of(float base, float exponent) {
  float logarithm;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(base));
  return cuda::exp2_without_subnormals(exponent * logarithm);
}

// Not inlined: a thread has many call sites, and each would be a long routine.
inline __device__ __noinline__ double power_of(double base, double exponent) {
  return exp2(exponent * log2(base));
}

__device__ __forceinline__ float reciprocal(float value) {
  return cuda::reciprocal_without_subnormals(value);
}

inline __device__ __noinline__ double reciprocal(double value) { return 1 / value; }

}  // namespace dnnshim::local_norm
