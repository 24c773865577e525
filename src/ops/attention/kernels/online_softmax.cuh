#pragma once

#include "ops/attention/kernels/merge.cuh"

namespace dnnshim::attention {

// The softmax of a lane's rows, over one tile of scores after another.
template <int kLaneRows>
class OnlineSoftmax {
 public:
  // The unit turns what it is given into scores.
  __device__ __forceinline__ explicit OnlineSoftmax(float unit) : unit_(unit) {
#pragma unroll
    for (Softmax& row : rows_) row = {-INFINITY, 0};
  }

  // Turns scores into weights, and corrects the sums of earlier ones. A row at a time, to save registers.
  template <class Scores, class Output>
  __device__ __forceinline__ void exponentiate(Scores& scores, Output& output) {
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r) {
      const float shift = raise_maximum(scores, r);
#pragma unroll
      for (int c = 0; c < Scores::kLaneColumns; ++c)
        rows_[r].sum += scores.at(r, c) = cuda::exp2_without_subnormals((scores.at(r, c) - shift) * factor());
#pragma unroll
      for (int c = 0; c < Output::kLaneColumns; ++c) output.at(r, c) *= corrections_[r];
    }
  }

  // The same in fewer instructions, for sums that are still in flight. They then need `correct`.
  template <class Scores>
  __device__ __forceinline__ void exponentiate(Scores& scores) {
    float offsets[kLaneRows];
    bool is_large = false;
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r) {
      offsets[r] = raise_maximum(scores, r) * factor();
      is_large |= fabsf(offsets[r]) > kLargestOffset;
    }
    if (__any_sync(~0U, is_large)) [[unlikely]] {
      scores.for_each([&](float& score, int r, int) { score -= shift_for(rows_[r].maximum); });
#pragma unroll
      for (float& offset : offsets) offset = 0;
    }
    scores.for_each([&](float& score, int r, int) {
      rows_[r].sum += score = cuda::exp2_without_subnormals(fmaf(score, factor(), -offsets[r]));
    });
  }

  template <class Output>
  __device__ __forceinline__ void correct(Output& output) const {
    output.for_each([&](float& value, int r, int) { value *= corrections_[r]; });
  }

  // The whole warp calls this.
  __device__ __forceinline__ Softmax total(int r, bool is_hidden) const {
    const float sum = cuda::reduce_warp(rows_[r].sum, cuda::Add(), kQuadLanes);
    return is_hidden ? Softmax{-INFINITY, 0} : Softmax{rows_[r].maximum * unit_, sum};
  }

 private:
  __device__ __forceinline__ float factor() const { return unit_ * cuda::kLog2E; }

  // Gives what to subtract from the row's scores.
  template <class Scores>
  __device__ __forceinline__ float raise_maximum(Scores& scores, int r) {
    float chains[] = {rows_[r].maximum, scores.at(r, 0)};  // two, for half the latency
#pragma unroll
    for (int c = 1; c < Scores::kLaneColumns; ++c) chains[c % 2] = fmaxf(chains[c % 2], scores.at(r, c));
    const float maximum = cuda::reduce_warp(fmaxf(chains[0], chains[1]), cuda::Max(), kQuadLanes);
    corrections_[r] = cuda::exp2_without_subnormals((rows_[r].maximum - shift_for(maximum)) * factor());
    rows_[r] = {maximum, rows_[r].sum * corrections_[r]};
    return shift_for(maximum);
  }

  // One FMA scales a score and subtracts the maximum, but leaves the offset's rounding error in the exponent.
  // Beyond this that would show, and in the end overflow.
  static constexpr float kLargestOffset = 64;

  float unit_;
  Softmax rows_[kLaneRows];
  float corrections_[kLaneRows];
};

}  // namespace dnnshim::attention
