#pragma once

#include "cuda/reduce.cuh"
#include "ops/rnn/kernels/each.cuh"

// The weight gradients sum over rows, so their factors are first turned to have those innermost.
namespace dnnshim::rnn {

// A call turns a square of one vector's side in registers, and kDown neighbouring calls take squares under
// each other. Rows that no sequence uses become zeros, as do those that pad the target's.
template <class T>
struct Transpose {
  static constexpr int kColumns = 1;
  static constexpr int kSide = cuda::kElementsPerVector<T>;
  static constexpr int kDown = 8;

  const T* source;
  std::int64_t pitch;
  Sequences sequences;
  T* target;
  std::int64_t padded_rows;

  __device__ void operator()(std::int64_t group, int square) const {
    const std::int64_t first_row = (group * kDown + square % kDown) * kSide;
    const std::int64_t first_column = square / kDown * kSide;
    if (first_row >= padded_rows) return;
    auto step = static_cast<int>(first_row / sequences.batch);
    auto sequence = static_cast<int>(first_row % sequences.batch);
    cuda::Pack<T, kSide> rows[kSide];
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      rows[i] = step < sequences.steps && sequences.has_step(step, sequence)
                    ? cuda::load<kSide>(source + (first_row + i) * pitch + first_column)
                    : cuda::filled<T, kSide>(0);
      if (++sequence == sequences.batch) sequence = 0, ++step;
    }
#pragma unroll
    for (int j = 0; j < kSide; ++j) {
      cuda::Pack<T, kSide> column = rows[0];
#pragma unroll
      for (int i = 0; i < kSide; ++i) column.set(i, rows[i].get(j));
      cuda::store_whole(target + (first_column + j) * padded_rows + first_row, column);
    }
  }
};

template <class T>
struct RowSums {
  static constexpr int kThreads = 256;

  const T* source;
  std::int64_t length;
  cuda::RealFor<T>* sums;
};

// A block sums one row of the transposed gradients, which gives a bias's.
template <class T>
__global__ void __launch_bounds__(RowSums<T>::kThreads) row_sum_kernel(const RowSums<T> job) {
  using Real = cuda::RealFor<T>;
  constexpr int kVector = cuda::kElementsPerVector<T>;
  __shared__ Real of_warp[RowSums<T>::kThreads / kWarpThreads];
  Real sum = 0;
#pragma unroll 4
  for (std::int64_t k = threadIdx.x * kVector; k < job.length; k += RowSums<T>::kThreads * kVector) {
    Real values[kVector];
    cuda::widen(cuda::load<kVector>(job.source + blockIdx.x * job.length + k), values);
    Real part = 0;
#pragma unroll
    for (const Real value : values) part += value;
    sum += part;
  }
  sum = cuda::reduce_block(sum, cuda::Add{}, of_warp);
  if (threadIdx.x == 0) job.sums[blockIdx.x] = sum;
}

}  // namespace dnnshim::rnn
