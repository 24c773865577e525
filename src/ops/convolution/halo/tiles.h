#pragma once

#include <functional>

#include "core/device_facts.h"
#include "ops/convolution/halo/patch.h"

// What both planners know of a multiprocessor. Times are in its cycles, and serve only to rank plans. They
// follow from Hopper's nominal rates. against_dense.cpp turns them into measured times.
namespace dnnshim::convolution::halo {

inline constexpr int kConsumers = 2;
inline constexpr int kConsumerWarps = kConsumers * matrix::kWarpgroupWarps;
inline constexpr int kThreads = matrix::threads_with(kConsumers);

// A warp has this many rows of each of its WGMMAs.
inline constexpr int kBlockRows = 16;

using matrix::kBarrierBytes;

// Which compiled kernel runs. Each consumer warpgroup sums `blocks` times 64 rows.
struct Tile {
  int blocks;
  int columns;

  constexpr bool operator==(const Tile&) const = default;
  constexpr int rows() const { return kConsumerWarps * blocks * kBlockRows; }
};

// Loads in flight need L1, which has what shared memory leaves.
constexpr int shared_budget(bool uses_tma) { return uses_tma ? matrix::kHopperSharedBytes : 195 * 1024; }

constexpr int padded_to_panel(std::int64_t bytes) {
  return static_cast<int>(round_up(bytes, matrix::kPanelAlignment));
}

// Of one slice along K, for the whole tile. Narrow tiles wait for shared memory, and so do those whose
// ldmatrix takes several `passes`.
constexpr double slice_cycles(const Tile& tile, double passes = 1) {
  return kConsumers * tile.blocks * std::max(tile.columns / 2.0, 4 + 16 * passes + tile.columns / 4.0);
}

inline constexpr double kLatencyCycles = 900;
inline constexpr double kBytesPerCycle = 40;  // from L2, while all others load too

// The bytes that move for each element of a box. A row of a plane starts and ends inside a sector.
double moved_bytes(const Image& image, const Box& box, ElementType type);

// ldmatrix reads eight positions' pixels at once, and those whose numbers are equal modulo 8 share banks.
double ldmatrix_passes(const Box& positions, const Point& strides, const Box& pixels);

// For a chunk with this many channels, of which each of `threads` loads `batch` at a time.
double load_cycles(const Patch& patch, ElementType type, int channels, int threads, int batch);

// Visits some boxes of at most `volume` points that cut the extents evenly.
void for_each_box(const Point& extents, int volume, const std::function<void(const Point&)>& visit);

// How many boxes cover the extents, along each axis.
Point boxes_over(const Point& extents, const Point& sides);

constexpr double volume_of(const Point& sides) { return 1.0 * sides[0] * sides[1] * sides[2] * sides[3]; }

// The pixels that a box of positions reads, under taps that reach this far. Nothing if no patch is so large.
std::optional<Box> patch_for(const Point& sides, const Point& strides, const Point& reaches, bool uses_tma);

}  // namespace dnnshim::convolution::halo
