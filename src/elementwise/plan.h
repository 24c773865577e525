#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/device_facts.h"
#include "core/gpu_sizes.h"
#include "elementwise/layout.h"

// Which kernel does a job, and which elements each of its threads takes. Kernels and CPU tests call the same
// functions.
namespace dnnshim::elementwise {

enum class Kernel : std::uint8_t {
  flat,        // one type and one packed layout, for tiny tensors and the types that have no vectors
  vectors,     // one type of 16 or 32 bits, written 16 bytes at a time
  squares,     // a change of layout: a thread transposes a square of vectors in its registers
  copy_tiles,  // as the next, for a scaled copy or conversion between f32 and 16 bits
  tiles,       // inputs in another order than the output pass through shared memory
  elements,    // any types and strides
};

inline constexpr std::array<std::string_view, 6> kKernelNames{"flat",       "vectors", "squares",
                                                              "copy_tiles", "tiles",   "elements"};

enum class Access : std::uint8_t {
  none,
  flat,      // the offset is the position
  vector,    // whole aligned vectors
  repeated,  // a vector is copies of one element
  stepped,   // a vector is copies of one element, then of the next
  gathered,  // an element at a time
  staged,    // through shared memory
};

inline constexpr int kThreads = 128;
inline constexpr int kVectorsPerThread = 2;
inline constexpr int kElementsPerThread = 4;
inline constexpr int kTileItems = 16;
inline constexpr int kSmallTileItems = 4;  // of Kernel::copy_tiles alone

// The items that a thread of Kernel::flat takes.
constexpr int flat_items(int element_bytes) { return element_bytes == 1 ? 4 : element_bytes == 8 ? 2 : 1; }

// With fewer threads than this a call is bound by latency, so each thread should take one item.
constexpr int threads_to_fill(const DeviceFacts& facts) { return facts.multiprocessors * 1024; }

// In a tile, the *column* counts along dimension 0, where the output is contiguous, and the *row* along
// dimension 1, where an input is.
struct TilePoint {
  int column;
  int row;
};

// How a block's threads map to its tile. Each starts at its own point, and moves by the same step for each
// item.
struct ThreadMap {
  FastDivmod lanes;  // threads that are neighbours in memory
  int threads = 0;
  FastDivmod step;
  bool lanes_go_down = false;
  bool steps_down = false;

  constexpr TilePoint first(int thread) const {
    const auto [group, lane] = lanes.divmod(thread);
    return lanes_go_down ? TilePoint{group, lane} : TilePoint{lane, group};
  }

  constexpr TilePoint stride() const {
    return steps_down ? TilePoint{0, step.value()} : TilePoint{step.value(), 0};
  }

  constexpr int items(int thread, TilePoint extent) const {
    const TilePoint point = first(thread);
    const TilePoint left{extent.column - point.column, extent.row - point.row};
    const int along =
        thread < threads && std::min(left.column, left.row) > 0 ? (steps_down ? left.row : left.column) : 0;
    return step.divmod(along + step.value() - 1).quotient;
  }
};

struct Tiling {
  FastDivmod columns;  // of one tile
  FastDivmod rows;
  FastDivmod across;  // tiles along dimension 0
  FastDivmod down;
  int lane_rows_log2 = 0;  // these two count the squares of Kernel::squares
  int columns_log2 = 0;

  struct Tile {
    TilePoint corner;
    int plane;  // a position in the dimensions from 2 on
  };

  constexpr Tile tile(int block) const {
    const auto [band, column] = across.divmod(block);
    const auto [plane, row] = down.divmod(band);
    return {{column * columns.value(), row * rows.value()}, plane};
  }

  // The odd pitch avoids bank conflicts down a column.
  constexpr int shared_index(TilePoint point) const {
    return point.row * (columns.value() | 1) + point.column;
  }
  constexpr int shared_elements() const { return shared_index({0, rows.value()}); }

  // A warp covers several squares both ways, so that it reads and writes whole sectors.
  constexpr TilePoint square(int thread, int side) const {
    const int above = thread >> lane_rows_log2;
    const int row = (above >> columns_log2 << lane_rows_log2) + thread - (above << lane_rows_log2);
    return {(above & ((1 << columns_log2) - 1)) * side, row * side};
  }
};

struct Plan {
  Kernel kernel = Kernel::elements;
  std::array<Access, kMostTensors> access{};
  int blocks = 0;
  int threads = kThreads;
  int shared_bytes = 0;
  int elements = 0;
  int items = 1;  // vectors or elements that a thread takes
  int lead = 0;   // positions by which the first vector starts before the tensor, to align the output
  Layout layout;
  Tiling tiling;
  ThreadMap reading = {};  // for Kernel::tiles and Kernel::copy_tiles, as is the next
  ThreadMap writing = {};

  // The first position of one of a thread's items. From `elements` on there is nothing to do.
  constexpr int position(int block, int thread, int item, int width) const {
    return item < items ? ((block * items + item) * kThreads + thread) * width - lead : elements;
  }

  // What is left of a tile at the tensor's edges.
  constexpr TilePoint extent(TilePoint corner) const {
    return {std::min(tiling.columns.value(), layout.lengths[0].value() - corner.column),
            std::min(tiling.rows.value(), layout.lengths[1].value() - corner.row)};
  }

  constexpr int offset(int tensor, TilePoint point) const {
    return point.column * layout.strides[tensor][0] + point.row * layout.strides[tensor][1];
  }
};

constexpr bool is_inside(TilePoint point, TilePoint extent) {
  return point.column < extent.column && point.row < extent.row;
}

// For a job that fits a Layout.
Plan make_plan(const Job& job, const DeviceFacts& facts);

}  // namespace dnnshim::elementwise
