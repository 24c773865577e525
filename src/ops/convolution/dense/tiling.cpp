#include "ops/convolution/dense/tiling.h"

#include <algorithm>
#include <limits>

#include "ops/convolution/times.h"

namespace dnnshim::convolution::dense {
namespace {

bool takes(const TileConfig& tile, const Gemm& gemm, const DeviceFacts& facts) {
  if (tile.op != gemm.op || !is_compiled(tile, gemm.type)) return false;
  const auto fits = [&tile](const GemmAxis& axis) {
    return tile.mainloop == Mainloop::hopper ? fits_tma(axis, tile.spatial_dims)
                                             : axis.window <= kLargestWindow;
  };
  if (!std::ranges::all_of(gemm.axes, fits)) return false;
  return tile.mainloop == Mainloop::ampere ||
         (facts.tensor_cores == TensorCores::hopper && gemm.batches == 1 &&
          (tile.spatial_dims == 3 || gemm.axes[0] == GemmAxis{}));
}

}  // namespace

bool fits_tma(const GemmAxis& axis, int spatial_dims) {
  const int half_range = 1 << (16 / spatial_dims - 1);
  const auto fits_corner = [=](int corner) { return corner >= -half_range && corner < half_range; };
  return axis.stride <= 8 && axis.reach() < 2 * half_range - 1 && fits_corner(-axis.pad) &&
         fits_corner(axis.overhang());
}

Grid grid_of(const Gemm& gemm, const TileConfig& tile) {
  const int depth = k_step_bytes(tile.mainloop) / size_of(gemm.type);
  const auto count = [](int size, int unit) { return static_cast<int>(ceil_div(size, unit)); };
  Grid grid{count(gemm.rows(), tile.rows), count(gemm.columns(), tile.columns),
            gemm.op == Operator::fprop ? gemm.taps() * count(gemm.channels, depth)
                                       : count(gemm.positions(), depth)};
  // Hopper's wgrad tiles do not span taps.
  if (tile.mainloop == Mainloop::hopper && gemm.op == Operator::wgrad)
    grid.column_tiles = gemm.taps() * count(gemm.channels, tile.columns);
  if (gemm.is_empty) grid.steps = 0;
  return grid;
}

double time_of(const Gemm& gemm, const TileConfig& tile, const DeviceFacts& facts) {
  constexpr double kSide = 128;
  const Grid grid = grid_of(gemm, tile);
  const bool is_fprop = gemm.op == Operator::fprop;
  const int size = size_of(gemm.type);
  const double share = tile.rows * tile.columns / kSide / kSide;
  // TMA is slow on lines that end inside a sector.
  const double loading =
      (is_fprop ? 0.877 * tile.rows / kSide : 0.641) * (gemm.channels * size % kSectorBytes == 0 ? 1 : 2.04);
  const double step = tile.mainloop == Mainloop::hopper ? 0.321 * std::hypot(share, loading)
                                                        : (is_fprop ? 0.409 : 0.565) * (0.3 + share);
  const Output& output = gemm.output;
  const double storing = output.column_stride != 1 ? (output.row_strides[0] == 1 ? 0.982 : 5.73)
                         : gemm.columns() % 4 == 0 ? 0
                                                   : 0.982;
  const double sums = 1.0 * gemm.rows() * gemm.columns();
  const double block = 1.47 + static_cast<double>(ceil_div(grid.steps, gemm.k_splits)) * step +
                       storing * sums / static_cast<double>(grid.tiles()) / kSide / kSide;
  const auto waves =
      static_cast<double>(ceil_div(grid.tiles() * gemm.batches * gemm.k_splits, facts.multiprocessors));

  double image = 1.0 * gemm.images * gemm.channels;
  for (const GemmAxis& axis : gemm.axes) image *= axis.size;
  const double other = 1.0 * gemm.filters * (is_fprop ? gemm.taps() * gemm.channels : gemm.positions());
  const double bytes = (gemm.is_empty ? 0 : (image + other) * size) +
                       sums * gemm.k_splits * (output.holds_partials ? 4 : size);
  return kLaunchTime + overlapped((waves + 0.04) * block, time_to_move(bytes * gemm.batches));
}

TileConfig choose_tile(const Gemm& gemm, const DeviceFacts& facts) {
  TileConfig best{};
  double least = std::numeric_limits<double>::infinity();
  for (const TileConfig& tile : kTiles) {
    if (!takes(tile, gemm, facts)) continue;
    if (const double time = time_of(gemm, tile, facts); time < least) {
      best = tile;
      least = time;
    }
  }
  return best;
}

int choose_k_splits(Gemm gemm, int most, bool adds_partials, const DeviceFacts& facts) {
  constexpr int kMostWaves = 5;
  int best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (const TileConfig& tile : kTiles) {
    if (!takes(tile, gemm, facts)) continue;
    const Grid grid = grid_of(gemm, tile);
    for (int waves = 0; waves <= kMostWaves; ++waves) {
      const std::int64_t filling =
          std::int64_t{waves} * facts.multiprocessors / (grid.tiles() * gemm.batches);
      gemm.k_splits = static_cast<int>(std::clamp<std::int64_t>(filling, 1, std::min(most, grid.steps)));
      const double sums = 1.0 * gemm.rows() * gemm.columns() * gemm.batches;
      const double adding = gemm.k_splits > 1 || adds_partials
                                ? kLaunchTime + time_to_add_splits(sums, size_of(gemm.type), gemm.k_splits)
                                : 0;
      if (const double time = time_of(gemm, tile, facts) + adding; time < least) {
        best = gemm.k_splits;
        least = time;
      }
    }
  }
  return best;
}

}  // namespace dnnshim::convolution::dense
