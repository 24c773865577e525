#pragma once

#include <array>

#include "core/device_facts.h"
#include "ops/convolution/dense/product.h"

// Which kernel computes a product, and in how many blocks.
namespace dnnshim::convolution::dense {

// All that are compiled, where `is_compiled` allows.
inline constexpr std::array kTiles{Tile{Mainloop::hopper, Sum::over_taps, 128, 128},
                                   Tile{Mainloop::hopper, Sum::over_taps, 128, 64},
                                   Tile{Mainloop::hopper, Sum::over_taps, 128, 128, 2},
                                   Tile{Mainloop::hopper, Sum::over_taps, 128, 64, 2},
                                   Tile{Mainloop::hopper, Sum::over_taps, 64, 64},
                                   Tile{Mainloop::hopper, Sum::over_positions, 128, 128},
                                   Tile{Mainloop::hopper, Sum::over_positions, 128, 64},
                                   Tile{Mainloop::hopper, Sum::over_positions, 64, 64},
                                   Tile{Mainloop::ampere, Sum::over_taps, 128, 128},
                                   Tile{Mainloop::ampere, Sum::over_positions, 128, 128},
                                   Tile{Mainloop::ampere, Sum::over_positions, 64, 128}};

constexpr bool is_compiled(const Tile& tile, ElementType type) {
  if (tile.sum == Sum::over_taps) return tile.axes == 3 || type == ElementType::f32;
  // Hopper's TF32 instructions cannot read their inputs transposed.
  if (tile.mainloop == Mainloop::hopper) return type != ElementType::f32;
  return tile.rows == 128 || type == ElementType::f32;
}

// Ampere's mainloop keeps a bit for each tap of an axis.
inline constexpr int kLargestWindow = 32;

// The most taps on an axis that Hopper's copy engine reaches without padding.
inline constexpr int kLargestHopperWindow = 16;

// The engine shares 16 bits among the axes, for each of its corners and for a tap's offset.
bool fits_copy_engine(const Span& span, int axes);

struct Grid {
  int row_tiles;
  int column_tiles;
  int steps;  // of the whole sum

  constexpr std::int64_t tiles() const { return std::int64_t{row_tiles} * column_tiles; }
};

Grid grid_of(const Product& product, const Tile& tile);

Tile choose_tile(const Product& product, const DeviceFacts& facts);

// From 1 to `most`.
int choose_splits(Product product, int most, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::dense
