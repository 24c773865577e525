#pragma once

#include <optional>

#include "ops/convolution/narrow/axis_taps.h"
#include "ops/convolution/narrow/patch.h"

// The forward pass, and the data gradient as a forward pass for each phase. Both turn a source image into a
// target image.
//
// A block holds a patch of the source and its part of the filter. A warp multiplies a *panel* (some target
// channels of one group) by a *strip* of positions, in K steps of four slots, and leaves the sums in shared
// memory. The block then writes them in whatever order coalesces in the target.
//
// A data gradient with very few channels would leave most of a panel empty. It is folded instead: each
// column of taps gets rows of its own in the panel, and the columns are added as the target is written.
namespace dnnshim::convolution::narrow {

inline constexpr int kStepSlots = 4;
inline constexpr int kStepRowBytes = kStepSlots * kSlotBytes;
inline constexpr std::array kPanelRows{8, 16, 32, 64};

// Seven MMA tiles of eight positions, because the sides of most networks' images are multiples of seven.
inline constexpr int kStripTiles = 7;
inline constexpr int kStripPositions = 8 * kStripTiles;

inline constexpr int kStoreLength = 4;

constexpr int fprop_registers(int panel_rows) { return panel_rows <= 16 ? 64 : panel_rows == 32 ? 128 : 168; }
constexpr int fprop_warps(int panel_rows) { return panel_rows == 64 ? kMostWarps / 2 : kMostWarps; }

// The shape of the computation, whatever its tiling.
struct FpropShape {
  AxisTaps down;
  AxisTaps across;
  bool folds = false;
  int groups = 1;
  int source_channels = 1;  // of a group, as are the next two
  int target_channels = 1;
  int rows = 1;
  int tap_slots = 1;
  int phases = 1;
  std::array<int, kMostStride * kMostStride + 1> first_step{};  // of each phase, then the end

  constexpr int steps() const { return first_step[phases]; }
  constexpr int phases_across() const { return folds ? 1 : across.phase_count.value(); }
  constexpr int taps_across(int phase) const { return folds ? 1 : across.phases[phase].taps; }
};

// How sums go from shared memory to the target. A thread takes one index of the two inner dimensions, and
// loops over the outer one.
struct Writeback {
  View view;
  bool channels_inside = false;  // channel, column, row; otherwise column, row, channel
  bool stores_vectors = false;
  int rows = 0;
  int columns = 0;
  FastDivmod inner;
  FastDivmod middle;
  int outer_step = 1;

  // Pitches of the sums, in floats.
  int channel_pitch = 0;
  int position_pitch = 0;
  int phase_pitch = 0;

  constexpr int items() const { return inner.value() * middle.value() * outer_step; }
};

struct FpropTiling {
  int rows = 1;  // of positions
  int columns = 1;
  int groups = 1;
  int panel_rows = 8;
  int warps = 1;
};

// A warp's product of one panel and one strip. Fields named _at are byte offsets in shared memory.
struct alignas(kVectorBytes) WarpJob {
  int origins_at;
  int group_at;  // in the patch's first pixel
  int zeros_at;  // in the half of a vector that a group of one slot leaves free
  int offsets_at;
  int panel_at;
  int steps;
  int first_sum;
  int rows;  // of the panel, or more
};

// For each of an MMA tile's eight positions, its origins in the strip's tiles, in two vectors.
inline constexpr int kStripOriginBytes = 8 * 2 * kVectorBytes;
inline constexpr int kStepOffsetBytes = kStepSlots * static_cast<int>(sizeof(int));

constexpr int tables_bytes(int jobs, int strips, int steps) {
  return jobs * static_cast<int>(sizeof(WarpJob)) + strips * kStripOriginBytes + steps * kStepOffsetBytes;
}

struct FpropPlan {
  FpropShape shape;
  FpropTiling tiling;
  TileGrid tiles;
  FastDivmod slices;  // of the channels
  FastDivmod group_slices;
  int panels = 1;  // in one slice of one group
  int strips = 1;
  FastDivmod strip_columns;  // more than the tile's where it folds
  int positions = 0;
  int jobs = 0;
  Patch patch;
  Writeback writeback;

  // Shared memory holds the tables (jobs, origins, offsets), the panels, the patch, a vector of zeros, and
  // the sums. If each warp has one job, the sums overwrite all the rest.
  int patch_at = 0;
  int zeros_at = 0;
  int sums_at = 0;
  int shared_bytes = 0;

  std::size_t demand = 0;  // enough workspace for any smaller batch too

  constexpr int blocks() const { return tiles.count * slices.value(); }
  constexpr bool overwrites() const { return sums_at == 0; }
  constexpr int slice_rows() const { return std::min(shape.rows, panels * tiling.panel_rows); }
  constexpr int origins_at() const { return narrow::tables_bytes(jobs, 0, 0); }
  constexpr int offsets_at() const { return narrow::tables_bytes(jobs, strips, 0); }
  constexpr int tables_bytes() const { return narrow::tables_bytes(jobs, strips, shape.steps()); }
  constexpr int slice_bytes() const { return patch_at - tables_bytes(); }

  // The tables, then each slice's panels.
  constexpr std::size_t workspace_bytes() const {
    return tables_bytes() + static_cast<std::size_t>(slices.value()) * slice_bytes();
  }
};

// Nothing if the GPU's shared memory is too small.
std::optional<FpropPlan> plan_fprop(const Problem& problem, const DeviceFacts& facts);

// Divides the writeback among threads, with vector stores or without.
void arrange_writeback(FpropPlan& plan, bool stores_vectors);

}  // namespace dnnshim::convolution::narrow
