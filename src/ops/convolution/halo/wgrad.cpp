#include "ops/convolution/halo/wgrad.h"

#include <climits>
#include <cmath>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/tensor_view.h"

namespace dnnshim::convolution::halo {
namespace {

class WgradPlanner {
 public:
  WgradPlanner(const Problem& problem, const DeviceFacts& facts)
      : problem_(problem), facts_(facts), size_(size_of(problem.type)) {
    plan_.x.image = Image(problem, kImage);
    plan_.dy.image = Image(problem, kResult);
    for (Patch* patch : {&plan_.x, &plan_.dy})
      patch->uses_tma = size_ == 2 && suits_tma(patch->image, problem.type, kVectorBytes);
    plan_.groups = FastDivmod(plan_.x.image.groups);
    const dense::GemmAxes axes = dense::axes_of(problem);
    for (int a = 0; a < 3; ++a) {
      plan_.strides[a] = axes[2 - a].stride;
      plan_.dilations[a] = axes[2 - a].dilation;
      plan_.pads[a] = axes[2 - a].pad;
      plan_.window[a] = axes[2 - a].window;
    }
    list_boxes();
  }

  void consider(const Tile& tile) {
    if (needs_tma(tile) && !plan_.uses_only_tma()) return;
    plan_.tile = tile;
    const int units = tile.rows() / kBlockRows;
    const auto all_units = static_cast<int>(ceil_div(plan_.x.image.channels, kBlockRows));
    for (int most = 1, previous = 0; most <= units; most += most < 4 ? 1 : most < 8 ? 2 : 4) {
      const int tap_units = even_piece(all_units, most);
      if (tap_units == std::exchange(previous, tap_units)) continue;
      Point taps{1, 1, 1, 1};
      for (int a = 0, left = units / tap_units; a < 3; left /= taps[a++])
        taps[a] = even_piece(plan_.window[a], left);
      consider_units(tap_units, taps);
    }
  }

  const std::optional<WgradPlan>& best() const { return best_; }

 private:
  struct Candidate {
    Point sides;
    Box box;
    Point boxes;
  };

  // Of each volume, the few that move the fewest bytes of dy, and the few with the least halo.
  void list_boxes() {
    constexpr std::ptrdiff_t kFew = 4;
    for (const int volume : {256, 128, 64}) {
      std::vector<Point> all;
      for_each_box(plan_.dy.image.sizes, volume, [&](const Point& sides) { all.push_back(sides); });
      const auto count = [&](const Point& sides) {
        return volume_of(boxes_over(plan_.dy.image.sizes, sides));
      };
      const auto take_best = [&](auto rank) {
        const auto end = all.begin() + std::min(kFew, std::ssize(all));
        std::ranges::partial_sort(all, end, {}, rank);
        for (const Point& sides : std::span(all.begin(), end))
          candidates_.push_back({sides, Box(sides), boxes_over(plan_.dy.image.sizes, sides)});
        all.erase(all.begin(), end);
      };
      take_best([&](const Point& sides) {
        return std::tuple(count(sides) * moved_bytes(plan_.dy.image, Box(sides), problem_.type), -sides[0],
                          sides);
      });
      take_best([&](const Point& sides) {
        double pixels = count(sides) * sides[3];
        for (int a = 0; a < 3; ++a)
          pixels *= (sides[a] - 1) * plan_.strides[a] + (plan_.window[a] - 1) * plan_.dilations[a] + 1;
        return std::pair(pixels, sides);
      });
    }
  }

  double tiles_of(std::int64_t channel_tiles) const {
    return static_cast<double>(channel_tiles * ceil_div(plan_.dy.image.channels, plan_.tile.columns)) *
           plan_.tap_boxes.volume() * plan_.groups.value();
  }

  void consider_units(int tap_units, const Point& taps) {
    const int channels = tap_units * kBlockRows;
    plan_.tap_units = FastDivmod(tap_units);
    plan_.taps = Box(taps);
    plan_.tap_boxes = Box(boxes_over(plan_.window, taps));
    plan_.x.row_bytes = row_bytes_for(channels, problem_.type);
    plan_.chunks = static_cast<int>(ceil_div(channels * size_, plan_.x.row_bytes));
    // By its products alone, which saves most of the search.
    const double tiles = tiles_of(ceil_div(plan_.x.image.channels, channels));
    const double slices = volume_of(plan_.dy.image.sizes) * size_ / matrix::kSliceBytes;
    if (best_ && tiles * slices * slice_cycles(plan_.tile) / facts_.multiprocessors >= best_->cycles) return;
    Point reaches{};
    for (int a = 0; a < 3; ++a) reaches[a] = (taps[a] - 1) * plan_.dilations[a];
    for (const Candidate& candidate : candidates_) {
      const std::optional<Box> pixels = patch_for(candidate.sides, plan_.strides, reaches, plan_.x.uses_tma);
      if (!pixels) continue;
      plan_.x.box = *pixels;
      plan_.dy.box = plan_.box = candidate.box;
      if (fill_shared_memory()) weigh(candidate.boxes);
    }
  }

  bool fill_shared_memory() {
    plan_.depth = static_cast<int>(round_up(plan_.box.volume(), kDepthStep));
    plan_.dy_bytes = plan_.depth * static_cast<int>(round_up(plan_.tile.columns * size_,
                                                             size_ == 2 ? matrix::kPanelRowBytes : 1));
    plan_.chunk_bytes = padded_to_panel(plan_.x.bytes());
    plan_.stage_bytes = padded_to_panel(plan_.dy_bytes + plan_.chunks * plan_.chunk_bytes +
                                        plan_.depth * std::int64_t{sizeof(int)});
    const int room = std::min(shared_budget(plan_.uses_only_tma()), facts_.shared_bytes_per_block) -
                     kBarrierBytes - matrix::kPanelRowBytes;
    plan_.stages = std::min(room / plan_.stage_bytes, int{matrix::kMostStages});
    return plan_.stages >= 2;
  }

  double box_cycles() const {
    constexpr double kStageCycles = 100;
    const auto cycles_of = [&](const Patch& patch, int channels) {
      return load_cycles(patch, problem_.type, std::min(channels, patch.image.channels),
                         matrix::kWarpgroupThreads, kWgradCopyBatch);
    };
    const double multiplying =
        kStageCycles + 1.0 * plan_.depth * size_ / matrix::kSliceBytes *
                           slice_cycles(plan_.tile, ldmatrix_passes(plan_.box, plan_.strides, plan_.x.box));
    const double loading =
        cycles_of(plan_.x, plan_.tap_units.value() * kBlockRows) + cycles_of(plan_.dy, plan_.tile.columns);
    // A load must arrive while the other stages are multiplied.
    const double waiting = plan_.x.uses_tma ? (loading + kLatencyCycles) / (plan_.stages - 1) : 0;
    return std::max({multiplying, loading, waiting}) + std::min(multiplying, loading) / 8;
  }

  void weigh(const Point& boxes) {
    const auto channel_tiles = static_cast<int>(
        ceil_div(plan_.x.image.channels, plan_.tap_units.value() * std::int64_t{kBlockRows}));
    const auto column_tiles = static_cast<int>(ceil_div(plan_.dy.image.channels, plan_.tile.columns));
    const double tiles = tiles_of(channel_tiles);
    if (2 * std::max(tiles, volume_of(boxes)) > INT_MAX) return;
    const double boxes_each =
        std::ceil(volume_of(boxes) / std::max(std::floor(facts_.multiprocessors / tiles), 1.0));
    const double splits = std::ceil(volume_of(boxes) / boxes_each);
    // Its sums are written, and read again.
    const double storing = 2.0 * sizeof(float) * plan_.tile.rows() * plan_.tile.columns / kBytesPerCycle;
    const double cycles =
        std::ceil(tiles * splits / facts_.multiprocessors) * (boxes_each * box_cycles() + storing);
    if (best_ && cycles >= best_->cycles) return;
    plan_.cycles = cycles;
    plan_.tap_box_count = FastDivmod(plan_.tap_boxes.volume());
    plan_.channel_tiles = FastDivmod(channel_tiles);
    plan_.column_tiles = FastDivmod(column_tiles);
    plan_.boxes = Box(boxes);
    plan_.splits = static_cast<int>(splits);
    plan_.blocks = static_cast<int>(tiles * splits);
    best_ = plan_;
  }

  const Problem& problem_;
  const DeviceFacts& facts_;
  int size_;
  std::vector<Candidate> candidates_;
  WgradPlan plan_;
  std::optional<WgradPlan> best_;
};

}  // namespace

std::optional<WgradPlan> plan_wgrad(const Problem& problem, const DeviceFacts& facts,
                                    std::optional<Tile> only) {
  WgradPlanner planner(problem, facts);
  for (const Tile& tile : kWgradTiles) {
    if (tile == only.value_or(tile)) planner.consider(tile);
  }
  return planner.best();
}

Strides partial_strides(const Problem& problem) { return packed_strides(problem.shape(kFilter), true); }

// There are several splits only while all blocks run at once.
std::size_t partials_bytes(const Problem& problem, const DeviceFacts& facts) {
  const auto sums_of = [](const Tile& tile) { return std::int64_t{tile.rows()} * tile.columns; };
  const std::int64_t one_split = problem.shape(kFilter).elements();
  const std::int64_t one_block = std::min(sums_of(std::ranges::max(kWgradTiles, {}, sums_of)), one_split);
  return sizeof(float) * std::max(one_split, one_block * facts.multiprocessors);
}

}  // namespace dnnshim::convolution::halo
