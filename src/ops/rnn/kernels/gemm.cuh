#pragma once

#include "core/integer_math.h"
#include "matrix/gemm.h"
#include "ops/rnn/kernels/tile.cuh"

// The products that take all steps at once, where WGMMA cannot.
namespace dnnshim::rnn {

template <class T, bool kMma>
using GemmTile = std::conditional_t<kMma, Tile<T, kMma, 64, 2, 4, 1>, Tile<T, kMma, 32, 2, 2, 1>>;

template <class T>
using Gemm = matrix::Gemm<T, cuda::RealFor<T>>;

template <class T, bool kMma>
__global__ void __launch_bounds__(GemmTile<T, kMma>::kThreads) gemm_kernel(const Gemm<T> gemm) {
  using Shape = GemmTile<T, kMma>;
  const auto across = static_cast<unsigned>(ceil_div(gemm.columns, Shape::kColumns));
  const auto down = static_cast<unsigned>(ceil_div(gemm.rows, Shape::kRows));
  const std::int64_t first_column = std::int64_t{blockIdx.x % across} * Shape::kColumns;
  const std::int64_t first_row = std::int64_t{blockIdx.x / across % down} * Shape::kRows;
  const std::int64_t part = blockIdx.x / across / down;
  const std::int64_t share = round_up(ceil_div(gemm.depth, gemm.parts), Shape::kDepth);
  const std::int64_t start = std::min(part * share, gemm.depth);

  Shape tile;
  tile.multiply(
      [&](int i) {
        return first_row + i < gemm.rows ? gemm.a + (first_row + i) * gemm.a_pitch + start : nullptr;
      },
      [&](int j) {
        return first_column + j < gemm.columns ? gemm.b + (first_column + j) * gemm.b_pitch + start : nullptr;
      },
      std::min(share, gemm.depth - start), gemm.rows - first_row);
  tile.for_each_pair([&](int i, int j, const cuda::RealFor<T>* sums) {
    if (first_row + i >= gemm.rows || first_column + j >= gemm.columns) return;
    cuda::store(gemm.c + (part * gemm.rows + first_row + i) * gemm.columns + first_column + j,
                cuda::narrow<cuda::RealFor<T>, 2>(sums));
  });
}

template <bool kMma, class T, class Launcher>
void launch_gemm(const Gemm<T>& gemm, Launcher& launcher) {
  using Shape = GemmTile<T, kMma>;
  const std::int64_t blocks =
      ceil_div(gemm.rows, Shape::kRows) * ceil_div(gemm.columns, Shape::kColumns) * gemm.parts;
  launcher.template run<gemm_kernel<T, kMma>>(blocks, Shape::kThreads, Shape::kSharedBytes, gemm);
}

}  // namespace dnnshim::rnn
