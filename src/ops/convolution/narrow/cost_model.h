#pragma once

#include <initializer_list>
#include <limits>
#include <optional>

#include "ops/convolution/narrow/patch.h"

// Both planners estimate the cycles of a few dozen tilings, and take the cheapest. Their weights were fitted
// to a sweep of fifteen layers on an H100, where the choice was on average 5% slower than the best.
namespace dnnshim::convolution::narrow {

// The default is the cost of a tiling that does not fit.
struct Cost {
  double cycles = std::numeric_limits<double>::infinity();
  std::size_t workspace = 0;  // never less for a larger batch
};

// The fewest channels that a block takes from each pixel. Fewer leave the loads of a thread half empty.
inline constexpr int kLeastSliceChannels = 16;

template <class Tiling>
class Cheapest {
 public:
  void offer(const Tiling& tiling, const Cost& cost) {
    if (cost.cycles < least_.cycles) tiling_ = tiling;
    least_.cycles = std::min(least_.cycles, cost.cycles);
    most_workspace_ = std::max(most_workspace_, cost.workspace);
  }

  const std::optional<Tiling>& tiling() const { return tiling_; }

  // The choice changes with the batch, and programs size one workspace for their largest batch.
  std::size_t most_workspace() const { return most_workspace_; }

 private:
  std::optional<Tiling> tiling_;
  Cost least_;
  std::size_t most_workspace_ = 0;
};

// Sets `choice` to each of the values and calls `visit`, skipping one that equals the last.
template <class Visit>
void for_each_choice(int& choice, std::initializer_list<int> values, Visit visit) {
  choice = 0;
  for (const int value : values) {
    if (value == choice) continue;
    choice = value;
    visit();
  }
}

constexpr bool has_channels_inside(const View& view) {
  return view.channels > 1 && view.channel_stride < view.column_stride;
}

struct Staging {
  double cycles = 0;
  double gathered = 0;  // elements that pass through registers
};

// Each run of memory costs more than its bytes, and part of a row more than a whole one.
constexpr Staging estimate_staging(const View& view, int element_bytes, int rows, int columns, int channels) {
  const int bytes = channels * element_bytes;
  const double pixels = rows * columns;
  const double runs = !has_channels_inside(view) ? rows * channels * (columns < view.columns ? 3 : 1)
                      : channels < view.channels ? pixels * ceil_div32(bytes, 128)
                                                 : 0;
  if (has_channels_inside(view) && bytes % kVectorBytes == 0)
    return {(runs + pixels * bytes / kVectorBytes) / 2, 0};
  return {runs / 2 + 0.08 * pixels * channels, pixels * channels};
}

}  // namespace dnnshim::convolution::narrow
