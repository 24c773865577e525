#pragma once

#include "core/integer_math.h"
#include "cuda/dependent_launch.cuh"
#include "ops/rnn/kernels/views.cuh"

// A kernel that calls a function for each row and column, and the accesses of those that copy.
namespace dnnshim::rnn {

template <class Function>
struct Each {
  static constexpr int kThreads = 256;

  std::int64_t first_row;
  FastDivmod columns;
  int count;
  Function function;
};

template <class Function>
__global__ void __launch_bounds__(Each<Function>::kThreads) each_kernel(const Each<Function> each) {
  cuda::wait_for_previous_kernel();
  cuda::start_dependent_kernel();
  const auto index = static_cast<int>(blockIdx.x * Each<Function>::kThreads + threadIdx.x);
  if (index >= each.count) return;
  const auto [row, column] = each.columns.divmod(index);
  each.function(each.first_row + row, column * Function::kColumns);
}

// A call of the function takes Function::kColumns columns.
template <class Function, class Launcher>
void launch_each(std::int64_t rows, int columns, const Function& function, Launcher& launcher) {
  constexpr int kMostThreads = 1 << 30;
  const int across = columns / Function::kColumns;
  const std::int64_t most_rows = std::max(kMostThreads / across, 1);
  for (std::int64_t first = 0; first < rows; first += most_rows) {
    const Each<Function> each{.first_row = first,
                              .columns = FastDivmod(across),
                              .count = static_cast<int>(std::min(rows - first, most_rows) * across),
                              .function = function};
    launcher.template run<each_kernel<Function>>(ceil_div(each.count, each.kThreads), each.kThreads, 0, each,
                                                 true);
  }
}

// Neighbouring columns, of which the first `count` are in memory and the others zeros.
template <class Real>
struct Span {
  Real values[kWidthMultiple] = {};

  template <class V>
  __device__ __forceinline__ void load(const V* source, int count = kWidthMultiple) {
    constexpr int kVector = cuda::kElementsPerVector<V>;
    if (is_whole(source, count)) {
#pragma unroll
      for (int k = 0; k < kWidthMultiple; k += kVector)
        cuda::widen(cuda::load<kVector>(source + k), values + k);
      return;
    }
#pragma unroll
    for (int k = 0; k < kWidthMultiple; ++k) values[k] = k < count ? static_cast<Real>(source[k]) : 0;
  }

  template <class V>
  __device__ __forceinline__ void store(V* target, int count = kWidthMultiple) const {
    constexpr int kVector = cuda::kElementsPerVector<V>;
    if (is_whole(target, count)) {
#pragma unroll
      for (int k = 0; k < kWidthMultiple; k += kVector)
        cuda::store_whole(target + k, cuda::narrow<V, kVector>(values + k));
      return;
    }
#pragma unroll
    for (int k = 0; k < kWidthMultiple; ++k) {
      if (k < count) target[k] = static_cast<V>(values[k]);
    }
  }

 private:
  static __device__ bool is_whole(const void* first, int count) {
    return count == kWidthMultiple && reinterpret_cast<std::uintptr_t>(first) % kVectorBytes == 0;
  }
};

}  // namespace dnnshim::rnn
