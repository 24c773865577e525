#pragma once

#include "cuda/pack.cuh"
#include "elementwise/plan.h"

namespace dnnshim::elementwise {

// Makes the compiler keep a value, which it would otherwise derive anew under each turn's condition, at
// fifteen instructions a time.
__device__ __forceinline__ int kept(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

// A thread's way over a tile, in a tensor and in shared memory.
template <class Held>
class Cursor {
 public:
  __device__ __forceinline__ Cursor(const Plan& plan, const Sweep& sweep, Spot corner, int held_before = 0)
      : plan_(plan),
        stride_(sweep.stride()),
        spot_(sweep.first(threadIdx.x)),
        turns_(kept(sweep.turns(threadIdx.x, plan.extent(corner)))) {
    shared_ = kept(static_cast<int>(__cvta_generic_to_shared(cuda::dynamic_shared<Held>() + held_before +
                                                             plan.tiling.shared_index(spot_))));
    shared_step_ = kept(plan.tiling.shared_index(stride_) * sizeof(Held));
    spot_ = {spot_.column + corner.column, spot_.row + corner.row};
  }

  __device__ __forceinline__ bool has(int turn) const { return turn < turns_; }

  __device__ __forceinline__ void skip(int turns) {
    turns_ -= turns;
    shared_ += turns * shared_step_;
    spot_ = {spot_.column + turns * stride_.column, spot_.row + turns * stride_.row};
  }

  // Within the tile's plane.
  __device__ __forceinline__ int offset(int t) const { return plan_.offset(t, spot_); }
  __device__ __forceinline__ int step(int t) const { return kept(plan_.offset(t, stride_)); }

  __device__ __forceinline__ Held& held(int turn) const {
    return *static_cast<Held*>(
        __cvta_shared_to_generic(static_cast<unsigned>(shared_ + turn * shared_step_)));
  }

 private:
  const Plan& plan_;
  Spot stride_;
  Spot spot_;
  int turns_;
  int shared_;
  int shared_step_;
};

}  // namespace dnnshim::elementwise
