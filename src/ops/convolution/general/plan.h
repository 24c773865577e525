#pragma once

#include "ops/convolution/general/product.h"
#include "ops/convolution/method.h"

// The method that takes everything: a tiled matrix product in plain multiply-adds of f32 or f64.
namespace dnnshim::convolution::general {

inline constexpr int kThreads = 256;
inline constexpr int kTileRows = 128;
inline constexpr std::array kTileColumns{16, 64};

// Terms are located, and summed apart from the running total, this many at a time.
inline constexpr int kChunkTerms = kThreads;

struct Plan {
  Product product;
  int tile_columns = 0;
  std::int64_t row_tiles = 1;
  std::int64_t column_tiles = 1;
  int parts = 1;                // into which each sum is cut
  std::int64_t part_terms = 0;  // whole chunks

  // Whether neighbouring threads take neighbouring terms or columns, so that their accesses are close.
  bool gathers_along_terms = false;
  bool reads_along_terms = false;
  bool stores_along_columns = false;

  constexpr std::int64_t blocks() const {
    return column_tiles * row_tiles * product.phase_count() * product.groups * parts;
  }
};

Plan make_plan(const Problem& problem);
Demand demand(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::general

// The same for a filter gradient with too few tiles to fill the GPU. Blocks leave parts of it in the
// workspace.
namespace dnnshim::convolution::general_split {

general::Plan make_plan(const Problem& problem, const DeviceFacts& facts);
Demand demand(const Problem& problem, const DeviceFacts& facts);

// A part is packed in the order of the plan's rows.
Strides part_strides(const Problem& problem, const general::Plan& plan);

}  // namespace dnnshim::convolution::general_split
