#include "ops/convolution/dense/tiling.h"

#include <algorithm>
#include <limits>

namespace dnnshim::convolution::dense {
namespace {

// The copy engine has five bits for each of these.
bool fits_copy_engine(const Span& span) {
  const auto fits_corner = [](int corner) { return corner >= -16 && corner <= 15; };
  return span.stride <= 8 && span.reach() < 31 && fits_corner(-span.pad) && fits_corner(span.overhang());
}

bool takes(const Tile& tile, const Product& product, const DeviceFacts& facts) {
  if (tile.sum != product.sum || !is_compiled(tile, product.type)) return false;
  return tile.mainloop == Mainloop::ampere ||
         (facts.tensor_cores == TensorCores::hopper && product.copies == 1 &&
          std::ranges::all_of(product.spans, fits_copy_engine));
}

// A rough time in microseconds on Hopper, good only for ranking.
double estimate(const Product& product, const Tile& tile, const DeviceFacts& facts) {
  constexpr double kFullTile = 128 * 128;
  constexpr double kFullStep = 0.33;
  constexpr double kFullStore = 1.0;
  constexpr double kLoneBlockPenalty = 1.2;  // with no neighbour to fill its pauses
  constexpr double kPartialBytesPerMicrosecond = 2e6;

  const Grid grid = grid_of(product, tile);
  const double share = tile.rows * tile.columns / kFullTile;
  const double step = kFullStep * (0.25 + 0.75 * share);
  const auto rounds = ceil_div(grid.tiles() * product.copies * product.splits, facts.multiprocessors);
  const double block = static_cast<double>(ceil_div(grid.steps, product.splits)) * step + kFullStore * share;
  const double partial_bytes = 4.0 * product.rows() * product.columns() * product.copies * product.splits;
  return static_cast<double>(rounds) * block * (rounds == 1 ? kLoneBlockPenalty : 1) +
         (product.splits > 1 ? partial_bytes / kPartialBytesPerMicrosecond : 0);
}

}  // namespace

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
  constexpr int kMostRounds = 4;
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
