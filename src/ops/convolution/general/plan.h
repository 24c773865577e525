#pragma once

#include "ops/convolution/general/gemm.h"
#include "ops/convolution/method.h"

// The method that takes everything: an implicit GEMM in true f32 on CUDA cores, or in f64.
namespace dnnshim::convolution::general {

inline constexpr int kThreads = 256;
inline constexpr int kTileRows = 128;
inline constexpr std::array kTileColumns{16, 64};

// Terms are located, and summed apart from the running total, this many at a time.
inline constexpr int kChunkTerms = kThreads;

struct Plan {
  Gemm gemm;
  int tile_columns = 0;
  std::int64_t row_tiles = 1;
  std::int64_t column_tiles = 1;
  int k_splits = 1;  // split-K
  std::int64_t split_terms = 0;

  // Whether neighbouring threads take neighbouring terms or columns, so that their accesses coalesce.
  bool gathers_along_terms = false;
  bool reads_along_terms = false;
  bool stores_along_columns = false;

  constexpr std::int64_t blocks() const {
    return column_tiles * row_tiles * gemm.phase_count() * gemm.groups * k_splits;
  }
};

Plan make_plan(const Problem& problem);
Demand demand(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::general

// The same with split-K, for a problem with too few tiles to fill the GPU.
namespace dnnshim::convolution::general_split {

general::Plan make_plan(const Problem& problem, const DeviceFacts& facts);
Demand demand(const Problem& problem, const DeviceFacts& facts);

// A split's partial result is packed: a filter in the order of the plan's rows, and an image as the output
// is.
Strides split_strides(const Problem& problem, const general::Plan& plan);

}  // namespace dnnshim::convolution::general_split
