#pragma once

#include <array>

#include "core/device_facts.h"
#include "ops/convolution/dense/gemm.h"

// Which kernel computes a GEMM, and in how many blocks.
namespace dnnshim::convolution::dense {

// All that are compiled, where `is_compiled` allows.
inline constexpr std::array kTiles{TileConfig{Mainloop::hopper, Operator::fprop, 128, 128},
                                   TileConfig{Mainloop::hopper, Operator::fprop, 128, 64},
                                   TileConfig{Mainloop::hopper, Operator::fprop, 128, 128, 2},
                                   TileConfig{Mainloop::hopper, Operator::fprop, 128, 64, 2},
                                   TileConfig{Mainloop::hopper, Operator::fprop, 64, 64},
                                   TileConfig{Mainloop::hopper, Operator::wgrad, 128, 128},
                                   TileConfig{Mainloop::hopper, Operator::wgrad, 128, 64},
                                   TileConfig{Mainloop::hopper, Operator::wgrad, 64, 64},
                                   TileConfig{Mainloop::ampere, Operator::fprop, 128, 128},
                                   TileConfig{Mainloop::ampere, Operator::fprop, 128, 64},
                                   TileConfig{Mainloop::ampere, Operator::wgrad, 128, 128},
                                   TileConfig{Mainloop::ampere, Operator::wgrad, 64, 128}};

constexpr bool is_compiled(const TileConfig& tile, ElementType type) {
  if (tile.op == Operator::fprop) return tile.spatial_dims == 3 || type == ElementType::f32;
  // WGMMA cannot read TF32 inputs transposed.
  if (tile.mainloop == Mainloop::hopper) return type != ElementType::f32;
  return tile.rows == 128 || type == ElementType::f32;
}

// Ampere's mainloop keeps a bit for each tap of an axis.
inline constexpr int kLargestWindow = 32;

// The most taps on an axis that TMA's im2col mode reaches without padding.
inline constexpr int kLargestTmaWindow = 16;

// In im2col mode TMA divides 16 bits among the axes, for each corner of its box and for a tap's offset.
bool fits_tma(const GemmAxis& axis, int spatial_dims);

struct Grid {
  int row_tiles;
  int column_tiles;
  int steps;  // over all splits

  constexpr std::int64_t tiles() const { return std::int64_t{row_tiles} * column_tiles; }
};

Grid grid_of(const Gemm& gemm, const TileConfig& tile);

// Estimated, as in times.h.
double time_of(const Gemm& gemm, const TileConfig& tile, const DeviceFacts& facts);

TileConfig choose_tile(const Gemm& gemm, const DeviceFacts& facts);

// From 1 to `most`. With `adds_partials`, even one split is stored by a second kernel.
int choose_k_splits(Gemm gemm, int most, bool adds_partials, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::dense
