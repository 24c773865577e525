#pragma once

#include "cuda/dependent_launch.cuh"
#include "cuda/exponential.cuh"
#include "cuda/reciprocal.cuh"
#include "ops/attention/kernels/fragment.cuh"
#include "ops/attention/kernels/masks.cuh"

// The end of a row of the forward pass, and of one whose keys were split.
namespace dnnshim::attention {

// The statistics of a row, or a part of it: the largest score, and the sum of exp(score - maximum).
struct Softmax {
  float maximum;
  float sum;
};

// A row that has no score above -inf keeps weights of 0.
__device__ __forceinline__ float shift_for(float maximum) { return maximum == -INFINITY ? 0 : maximum; }

__device__ __forceinline__ float weight_of(float score, float maximum) {
  return cuda::exp2_without_subnormals((score - shift_for(maximum)) * cuda::kLog2E);
}

struct RowIndex {
  int batch;
  int head;
  int query;
};

// Adds the sink, and gives the factor of the row's weighted values. One of the row's threads writes its
// statistics.
__device__ __forceinline__ float finish_row(const Problem& problem, const RowIndex& at, Softmax row,
                                            bool is_padding, bool is_writer) {
  float factor = problem.value_factor;
  if (problem.has(kSinks)) {
    const float sink = *Matrix<const float>(problem.tensors[kSinks], at.batch, at.head, 1).data;
    const float maximum = fmaxf(row.maximum, sink);
    const float correction = weight_of(row.maximum, maximum);
    row = {maximum, row.sum * correction + weight_of(sink, maximum)};
    factor *= correction;
  }
  if (is_writer) {
    const float statistic = is_padding && problem.has(kSinks) ? -INFINITY : row.maximum + __logf(row.sum);
    // fmaxf passes over NaN, and the sum does not.
    const float maximum = row.sum != row.sum && row.maximum != INFINITY ? row.sum : row.maximum;
    const int last_port = problem.has(kMaximum) || problem.has(kSum) ? kSum : kStatistics;
#pragma unroll 1
    for (int port = kStatistics; port <= last_port; ++port) {
      if (!problem.tensors[port].is_used) continue;
      const Matrix<float> output(problem.tensors[port], at.batch, at.head,
                                 is_padding ? problem.queries : at.query + 1);
      if (at.query < output.rows)
        *output.row(at.query) = port == kSum       ? row.sum
                                : port == kMaximum ? maximum
                                                   : statistic * problem.statistics_factor;
    }
  }
  return row.sum == 0 ? 0 : factor * cuda::reciprocal_without_subnormals(row.sum);
}

// A warp merges kMergedColumns of a row's partial results. Each eight lanes take every fourth of those.
class MergedColumns {
 public:
  __device__ __forceinline__ MergedColumns(const float* partials, int count, int stride, int width,
                                           int first_column)
      : width_(width), column_(first_column + lane_index() % 8 * 4) {
    for (int p = lane_index(); p < count; p += kWarpThreads)
      row_.maximum = fmaxf(row_.maximum, partials[p * stride + width]);
    row_.maximum = cuda::reduce_warp(row_.maximum, cuda::Max());
#pragma unroll 8
    for (int p = lane_index() / 8; p < count; p += 4) {
      const float* partial = partials + p * stride;
      const float weight = weight_of(partial[width], row_.maximum);
      const auto values = cuda::load<4>(partial + column_);
      row_.sum += weight * partial[width + 1];
#pragma unroll
      for (int k = 0; k < 4; ++k) values_.unit[k] += weight * values.unit[k];
    }
#pragma unroll
    for (int lanes = 8; lanes < kWarpThreads; lanes *= 2) {
      row_.sum += cuda::shuffle_xor(row_.sum, lanes);
#pragma unroll
      for (float& value : values_.unit) value += cuda::shuffle_xor(value, lanes);
    }
  }

  __device__ __forceinline__ void store_partial(float* partial) const {
    if (lane_index() >= 8) return;
    cuda::store(partial + column_, values_);
    if (column_ == 0) partial[width_] = row_.maximum, partial[width_ + 1] = row_.sum;
  }

  template <class T>
  __device__ __forceinline__ void store_output(const Problem& problem, const Sequence& sequence,
                                               const RowIndex& at) const {
    if (lane_index() >= 8) return;
    const bool is_padding = at.query >= sequence.queries();
    const float factor = finish_row(problem, at, row_, is_padding, column_ == 0);
    const Matrix<T> output(problem.tensors[kO], at.batch, at.head, problem.queries);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (at.query < output.rows && column_ + k < problem.value_width)
        output.row(at.query)[column_ + k] = static_cast<T>(is_padding ? 0 : values_.unit[k] * factor);
    }
  }

 private:
  int width_;
  int column_;
  Softmax row_{-INFINITY, 0};
  cuda::Pack<float, 4> values_{};
};

// The row's first, in the workspace.
__device__ __forceinline__ float* partials_of(const Arguments& arguments, const RowIndex& at) {
  const Problem& problem = arguments.problem;
  const std::int64_t row = std::int64_t{at.batch * problem.heads + at.head} * problem.queries + at.query;
  return static_cast<float*>(arguments.workspace) +
         row * arguments.step.splits * partial_floats(arguments.step.width);
}

template <class T>
struct Merge {
  static __device__ __forceinline__ void run(const Arguments& arguments) {
    const Problem& problem = arguments.problem;
    const Step& step = arguments.step;
    const int slices = (problem.value_width + kMergedColumns - 1) / kMergedColumns;
    const int task = static_cast<int>(blockIdx.x) * kWarps + warp_index();
    const int row = task / slices;
    const RowIndex at{row / problem.queries / problem.heads, row / problem.queries % problem.heads,
                      row % problem.queries};
    cuda::wait_for_previous_kernel();
    if (at.batch >= problem.batch) return;
    MergedColumns(partials_of(arguments, at), step.splits, partial_floats(step.width), step.width,
                  task % slices * kMergedColumns)
        .template store_output<T>(problem, Sequence(problem, at.batch), at);
  }
};

}  // namespace dnnshim::attention
