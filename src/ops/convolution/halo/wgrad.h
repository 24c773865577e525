#pragma once

#include "ops/convolution/halo/costs.h"

// The filter gradient. A tile's columns are filters, and its rows are *units*: sixteen channels under one
// tap. K runs over boxes of positions, which are split among blocks.
namespace dnnshim::convolution::halo {

inline constexpr std::array kWgradTiles{Tile{2, 128}, Tile{3, 96}, Tile{3, 128}, Tile{3, 64},
                                        Tile{5, 32},  Tile{5, 64}, Tile{7, 16},  Tile{7, 32}};

// Its sums leave the producers no registers to copy with.
constexpr bool needs_tma(const Tile& tile) { return tile.blocks * tile.columns > 320; }

// A thread that copies has this many loads in flight.
inline constexpr int kWgradCopyBatch = 32;

// A box is padded to a multiple of this: a panel of TF32, or two slices of 16-bit elements.
inline constexpr int kDepthStep = 32;

struct WgradPlan {
  Tile tile{};
  Box box;
  int depth = 0;  // its volume, padded
  Patch x;
  Patch dy;  // in TF32 it is stored by filter, since WGMMA cannot transpose that
  Point strides{1, 1, 1, 1};
  Point dilations{1, 1, 1, 1};
  Point pads{};
  Point window{1, 1, 1, 1};

  // A tile has a box of taps, and this many units for each.
  Box taps;
  FastDivmod tap_units;

  // Blocks are numbered by these, the first fastest, and then by split.
  FastDivmod tap_box_count;
  FastDivmod channel_tiles;
  FastDivmod column_tiles;
  FastDivmod groups;
  Box tap_boxes;
  Box boxes;
  int splits = 1;
  int blocks = 0;

  // A stage has dy, the chunks of x, and the offset in a chunk of each position.
  int dy_bytes = 0;
  int chunks = 1;
  int chunk_bytes = 0;
  int stage_bytes = 0;
  int stages = 0;
  double cycles = 0;  // by the costs

  constexpr bool uses_only_tma() const { return x.uses_tma && dy.uses_tma; }

  // A row of zeros follows the stages.
  constexpr int zeros_at() const { return kBarrierBytes + stages * stage_bytes; }
  constexpr int shared_bytes() const { return zeros_at() + matrix::kPanelRowBytes; }
};

// The quickest by the costs, of the given tile or of any.
std::optional<WgradPlan> plan_wgrad(const Problem& problem, const DeviceFacts& facts,
                                    std::optional<Tile> only = {});

// Each split's sums are a packed filter in f32, with the channels last.
Strides partial_strides(const Problem& problem);

// Enough for any batch.
std::size_t partials_bytes(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::halo
