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

constexpr double kFullSide = 128;
constexpr double kFullTile = kFullSide * kFullSide;

// The time to load one step on Hopper. TMA is slow to fill what lies outside a tensor, the more so as more of
// the GPU is `busy`, and slow on lines that end inside a sector.
double loading_time(const Gemm& gemm, const TileConfig& tile, double busy) {
  const bool is_fprop = gemm.op == Operator::fprop;
  const int of_image = is_fprop ? tile.rows : tile.columns;
  const int of_filters = is_fprop ? tile.columns : tile.rows;
  const auto outside = [busy](int size, int unit) {
    return busy * (1 - size / static_cast<double>(round_up(size, unit)));
  };
  const int size = size_of(gemm.type);
  const double image =
      (is_fprop ? 0.143 : 0.0864) *
      (1 + 2.63 * outside(gemm.channels, is_fprop ? k_step_bytes(tile.mainloop) / size : of_image));
  const double filters = 0.131 * (1 + 4.11 * outside(gemm.filters, of_filters));
  return (image * of_image + filters * of_filters) / kFullSide *
         (gemm.channels * size % kSectorBytes == 0 ? 1 : 1.61);
}

// What an element costs more than in whole vectors along a row.
double storing_time(const Gemm& gemm) {
  const Output& output = gemm.output;
  if (output.column_stride == 1 && gemm.columns() % 4 == 0) return 0;
  return (output.column_stride == 1 || output.row_strides[0] == 1 ? 0.946 : 5.87) / kFullTile;
}

double bytes_of(const Gemm& gemm) {
  double image = 1.0 * gemm.images * gemm.channels;
  for (const GemmAxis& axis : gemm.axes)
    image *= std::min<double>(axis.size, 1.0 * axis.positions * axis.window);
  const double other = gemm.op == Operator::fprop ? 1.0 * gemm.taps() * gemm.channels : gemm.positions();
  const double read = gemm.is_empty ? 0 : (image + other * gemm.filters) * size_of(gemm.type);
  const double written = 1.0 * gemm.rows() * gemm.columns() * gemm.k_splits *
                         size_of(gemm.output.holds_partials ? ElementType::f32 : gemm.type);
  return (read + written) * gemm.batches;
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
  const Grid grid = grid_of(gemm, tile);
  const bool is_hopper = tile.mainloop == Mainloop::hopper;
  const std::int64_t blocks = grid.tiles() * gemm.batches * gemm.k_splits;
  const auto waves = static_cast<double>(ceil_div(blocks, facts.multiprocessors));
  const auto steps = static_cast<double>(ceil_div(grid.steps, gemm.k_splits));
  const double share = tile.rows * tile.columns / kFullTile;
  const double step =
      is_hopper
          ? overlapped(0.26 * share,
                       loading_time(gemm, tile, static_cast<double>(blocks) / waves / facts.multiprocessors))
          : (gemm.op == Operator::fprop ? 0.35 : 0.548) * (0.3 + share);
  const double storing =
      storing_time(gemm) * gemm.rows() * gemm.columns() / static_cast<double>(grid.tiles());
  const double from_l2 =
      is_hopper ? 0.00127 * static_cast<double>(blocks) * steps * (tile.rows + tile.columns) / kFullSide : 0;
  // The smallest tile has twice the stages.
  const double latency = !is_hopper ? 0.791 : tile.rows < kFullSide ? 0.116 : 0.393;
  return 2.15 + overlapped(waves * (steps * step + storing + 1.33 * (0.378 + share)),
                           time_to_move(bytes_of(gemm)), from_l2, steps * latency);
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
