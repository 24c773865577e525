#pragma once

#include <functional>
#include <optional>

#include "core/device_facts.h"
#include "core/integer_math.h"
#include "ops/convolution/halo/patch.h"

// What both planners know of a block, and how they cut an image into boxes.
namespace dnnshim::convolution::halo {

inline constexpr int kConsumers = 2;
inline constexpr int kConsumerWarps = kConsumers * matrix::kWarpgroupWarps;
inline constexpr int kConsumerThreads = kConsumerWarps * kWarpThreads;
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

// What tests and the tuner may decide for a planner.
struct Choices {
  std::optional<Tile> tile{};
  std::optional<int> k_splits{};       // of fprop
  std::optional<bool> moves_by_tma{};  // fprop's output, or both inputs of wgrad
};

template <class T>
constexpr bool allows(const std::optional<T>& choice, const T& value) {
  return choice.value_or(value) == value;
}

// Loads in flight need L1, which has what shared memory leaves.
constexpr int shared_budget(bool uses_tma) { return uses_tma ? matrix::kHopperSharedBytes : 195 * 1024; }

constexpr int padded_to_panel(std::int64_t bytes) {
  return static_cast<int>(round_up(bytes, matrix::kPanelAlignment));
}

// Visits some boxes of at most `volume` points that cut the extents evenly, and the same with their widths
// rounded up to `unit`.
void for_each_box(const Point& extents, int volume, int unit, const std::function<void(const Point&)>& visit);

// How many boxes cover the extents, along each axis.
Point boxes_over(const Point& extents, const Point& sides);

constexpr double volume_of(const Point& sides) { return 1.0 * sides[0] * sides[1] * sides[2] * sides[3]; }

// The pixels that a box of positions reads, under taps that reach this far. Nothing if no patch is so large.
std::optional<Box> patch_for(const Point& sides, const Point& strides, const Point& reaches, bool uses_tma);

}  // namespace dnnshim::convolution::halo
