#include "ops/convolution/dense/tiling.h"

#include <algorithm>
#include <limits>

namespace dnnshim::convolution::dense {
namespace {

bool takes(const Tile& tile, const Product& product, const DeviceFacts& facts) {
  if (tile.sum != product.sum || !is_compiled(tile, product.type)) return false;
  const auto fits = [&tile](const Span& span) {
    return tile.mainloop == Mainloop::hopper ? fits_copy_engine(span, tile.axes)
                                             : span.window <= kLargestWindow;
  };
  if (!std::ranges::all_of(product.spans, fits)) return false;
  return tile.mainloop == Mainloop::ampere ||
         (facts.tensor_cores == TensorCores::hopper && product.copies == 1 &&
          (tile.axes == 3 || product.spans[0] == Span{}));
}

// A rough time in microseconds on Hopper, good only for ranking.
double estimate(const Product& product, const Tile& tile, const DeviceFacts& facts) {
  constexpr double kFullTile = 128 * 128;
  constexpr double kHopperStep = 0.4;
  constexpr double kAmpereStep = 0.45;  // of half the depth
  constexpr double kFullStore = 1.5;
  constexpr double kLoneBlockPenalty = 1.3;  // with no neighbour to fill its pauses
  constexpr double kPartialBytesPerMicrosecond = 3e6;
  constexpr double kLaunch = 3;

  const Grid grid = grid_of(product, tile);
  const double share = tile.rows * tile.columns / kFullTile;
  const double step = (tile.mainloop == Mainloop::hopper ? kHopperStep : kAmpereStep) * (0.45 + 0.55 * share);
  const auto rounds = ceil_div(grid.tiles() * product.copies * product.splits, facts.multiprocessors);
  const double block = static_cast<double>(ceil_div(grid.steps, product.splits)) * step + kFullStore * share;
  const double partial_bytes = 4.0 * product.rows() * product.columns() * product.copies * product.splits;
  return static_cast<double>(rounds) * block * (rounds == 1 ? kLoneBlockPenalty : 1) +
         (product.splits > 1 ? kLaunch + partial_bytes / kPartialBytesPerMicrosecond : 0);
}

}  // namespace

bool fits_copy_engine(const Span& span, int axes) {
  const int half_range = 1 << (16 / axes - 1);
  const auto fits_corner = [=](int corner) { return corner >= -half_range && corner < half_range; };
  return span.stride <= 8 && span.reach() < 2 * half_range - 1 && fits_corner(-span.pad) &&
         fits_corner(span.overhang());
}

Grid grid_of(const Product& product, const Tile& tile) {
  const int depth = step_bytes(tile.mainloop) / size_of(product.type);
  const auto count = [](int size, int unit) { return static_cast<int>(ceil_div(size, unit)); };
  Grid grid{count(product.rows(), tile.rows), count(product.columns(), tile.columns),
            product.sum == Sum::over_taps ? product.taps() * count(product.channels, depth)
                                          : count(product.positions(), depth)};
  // Hopper's tiles stay within a tap.
  if (tile.mainloop == Mainloop::hopper && product.sum == Sum::over_positions)
    grid.column_tiles = product.taps() * count(product.channels, tile.columns);
  if (product.is_empty) grid.steps = 0;
  return grid;
}

Tile choose_tile(const Product& product, const DeviceFacts& facts) {
  Tile best{};
  double least = std::numeric_limits<double>::infinity();
  for (const Tile& tile : kTiles) {
    if (!takes(tile, product, facts)) continue;
    if (const double time = estimate(product, tile, facts); time < least) {
      best = tile;
      least = time;
    }
  }
  return best;
}

int choose_splits(Product product, int most, const DeviceFacts& facts) {
  constexpr int kMostRounds = 3;
  int best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (const Tile& tile : kTiles) {
    if (!takes(tile, product, facts)) continue;
    const Grid grid = grid_of(product, tile);
    for (int rounds = 0; rounds <= kMostRounds; ++rounds) {
      const std::int64_t filling =
          std::int64_t{rounds} * facts.multiprocessors / (grid.tiles() * product.copies);
      product.splits = static_cast<int>(std::clamp<std::int64_t>(filling, 1, std::min(most, grid.steps)));
      if (const double time = estimate(product, tile, facts); time < least) {
        best = product.splits;
        least = time;
      }
    }
  }
  return best;
}

}  // namespace dnnshim::convolution::dense
