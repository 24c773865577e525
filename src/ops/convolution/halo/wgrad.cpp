#include "ops/convolution/halo/wgrad.h"

#include <climits>
#include <cmath>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/tensor_view.h"
#include "ops/convolution/halo/estimate.h"
#include "ops/convolution/method.h"

namespace dnnshim::convolution::halo {
namespace {

constexpr int kSliceWords = matrix::kSliceBytes / sizeof(float);

class WgradPlanner {
 public:
  WgradPlanner(const Problem& problem, const DeviceFacts& facts, const WgradInputs& inputs)
      : problem_(problem),
        facts_(facts),
        size_(size_of(problem.type)),
        estimator_(problem, facts),
        plan_{inputs} {
    for (const int tensor : {kImage, kResult}) {
      Patch& patch = tensor == kImage ? plan_.x : plan_.dy;
      patch.image = inputs.image(tensor);
      patch.uses_tma = inputs.uses_tma(tensor);
      patch.is_planar = size_ == sizeof(float);
    }
    plan_.groups = FastDivmod(plan_.x.image.groups);
    const GemmAxes axes = axes_of(problem);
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
    if (plan_.dy.is_planar) plan_.dy.row_bytes = tile.columns * size_;
    const int units = tile.rows() / kBlockRows;
    const auto all_units = static_cast<int>(ceil_div(plan_.x.image.channels, kBlockRows));
    for (int most = 1, previous = 0; most <= units; most += most < 4 ? 1 : most < 8 ? 2 : 4) {
      const int tap_units = even_piece(all_units, most);
      if (tap_units == std::exchange(previous, tap_units)) continue;
      if (plan_.x.is_planar && tap_units * kBlockRows > matrix::kLongestBoxSide) return;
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

  // A planar box of dy is as wide as one of TMA's swizzles.
  void list_boxes() {
    const Point& extents = plan_.dy.image.sizes;
    for (const int bytes : {512, 256, 128}) {
      if (!plan_.dy.is_planar) list_boxes_of(extents, bytes / size_, 0);
      for (int width = kSliceWords; plan_.dy.is_planar && width <= panel_pixels(problem_.type); width *= 2) {
        if (width == kSliceWords || width < 2 * extents[0])
          list_boxes_of({1, extents[1], extents[2], extents[3]}, bytes / size_ / width, width);
      }
    }
  }

  // The few that move the fewest bytes of dy, and the few with the least halo.
  void list_boxes_of(const Point& extents, int volume, int fixed_width) {
    const std::ptrdiff_t few = fixed_width == 0 ? 4 : 1;
    std::vector<Point> all;
    for_each_box(extents, volume, 1, [&](Point sides) {
      if (fixed_width != 0) sides[0] = fixed_width;
      all.push_back(sides);
    });
    const auto count = [&](const Point& sides) { return volume_of(boxes_over(plan_.dy.image.sizes, sides)); };
    const auto take_best = [&](auto rank) {
      const auto end = all.begin() + std::min(few, std::ssize(all));
      std::ranges::partial_sort(all, end, {}, rank);
      for (const Point& sides : std::span(all.begin(), end))
        candidates_.push_back({sides, Box(sides), boxes_over(plan_.dy.image.sizes, sides)});
      all.erase(all.begin(), end);
    };
    take_best([&](const Point& sides) {
      const int run = sides[0] < plan_.dy.image.sizes[0] ? sides[0] : sides[0] * sides[1];
      const double sectors = plan_.dy.image.channel_stride == 1 ? 0 : 1.0 * kSectorBytes / run;
      return std::tuple(count(sides) * (size_ + sectors), -sides[0], sides);
    });
    take_best([&](const Point& sides) {
      double pixels = count(sides) * sides[3];
      for (int a = 0; a < 3; ++a)
        pixels *= (sides[a] - 1) * plan_.strides[a] + (plan_.window[a] - 1) * plan_.dilations[a] + 1;
      return std::pair(pixels, sides);
    });
  }

  // TMA starts a row of a planar patch at a whole vector. With an odd number of vectors in each, the rows of
  // eight channels share no bank.
  int planar_reach(int width, int reach) const {
    constexpr int kVector = kVectorBytes / sizeof(float);
    const int lead = plan_.tap_boxes.side(0) == 1 ? -plan_.pads[0] & (kVector - 1) : kVector - 1;
    const int unreached = (width - 1) * plan_.strides[0] + 1;
    return static_cast<int>(ceil_div(lead + unreached + reach, kVector) | 1) * kVector - unreached;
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
    plan_.x.row_bytes = plan_.x.is_planar ? channels * size_ : row_bytes_for(channels, problem_.type);
    plan_.chunks = static_cast<int>(ceil_div(channels * size_, plan_.x.row_bytes));
    // By its products alone, which saves most of the search.
    const double tiles = tiles_of(ceil_div(plan_.x.image.channels, channels));
    const double slices = volume_of(plan_.dy.image.sizes) * size_ / matrix::kSliceBytes;
    if (best_ && estimator_.least_time(plan_.tile, plan_.inputs.launches() * tiles * slices /
                                                       facts_.multiprocessors) >= best_->time)
      return;
    for (const Candidate& candidate : candidates_) {
      Point reaches{};
      for (int a = 0; a < 3; ++a) reaches[a] = (taps[a] - 1) * plan_.dilations[a];
      if (plan_.x.is_planar) reaches[0] = planar_reach(candidate.sides[0], reaches[0]);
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
                     kBarrierBytes - plan_.zeros_bytes();
    plan_.stages = std::min(room / plan_.stage_bytes, int{matrix::kMostStages});
    return plan_.stages >= 2;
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
    plan_.boxes = Box(boxes);
    plan_.splits = static_cast<int>(splits);
    plan_.blocks = static_cast<int>(tiles * splits);
    plan_.time = estimator_.time_of(plan_);
    if (best_ && plan_.time >= best_->time) return;
    plan_.tap_box_count = FastDivmod(plan_.tap_boxes.volume());
    plan_.channel_tiles = FastDivmod(channel_tiles);
    plan_.column_tiles = FastDivmod(column_tiles);
    best_ = plan_;
  }

  const Problem& problem_;
  const DeviceFacts& facts_;
  int size_;
  Estimator estimator_;
  std::vector<Candidate> candidates_;
  WgradPlan plan_;
  std::optional<WgradPlan> best_;
};

// There are several splits only while all blocks run at once.
std::int64_t partials_bytes(const Problem& problem, const DeviceFacts& facts) {
  const auto sums_of = [](const Tile& tile) { return std::int64_t{tile.rows()} * tile.columns; };
  const std::int64_t one_split = problem.shape(kFilter).elements();
  const std::int64_t one_block = std::min(sums_of(std::ranges::max(kWgradTiles, {}, sums_of)), one_split);
  return round_up(std::int64_t{sizeof(float)} * std::max(one_split, one_block * facts.multiprocessors),
                  kWorkspaceAlignment);
}

}  // namespace

std::optional<WgradPlan> plan_wgrad(const Problem& given, const DeviceFacts& facts, const Choices& only,
                                    std::int64_t room) {
  const Problem problem = flattened(given, false);
  const std::int64_t partials = partials_bytes(problem, facts);
  std::optional<WgradPlan> best;
  const auto consider = [&](const WgradInputs& inputs) {
    WgradPlanner planner(problem, facts, inputs);
    for (const Tile& tile : kWgradTiles) {
      if (allows(only.tile, tile)) planner.consider(tile);
    }
    if (const auto& plan = planner.best(); plan && (!best || plan->time < best->time)) best = plan;
  };
  room = std::min(room, static_cast<std::int64_t>(kMostWorkspace - 2 * kWorkspaceAlignment) - partials);
  if (const auto inputs = WgradInputs::gathered(problem, room); inputs && allows(only.moves_by_tma, true))
    consider(*inputs);
  // Threads can copy only 16-bit elements.
  const WgradInputs in_place(problem);
  if (!(in_place.uses_tma(kImage) && in_place.uses_tma(kResult)) && size_of(problem.type) == 2 &&
      allows(only.moves_by_tma, false))
    consider(in_place);
  if (best) best->partials_bytes = partials;
  return best;
}

Strides partial_strides(const Problem& problem) { return packed_strides(problem.shape(kFilter), true); }

}  // namespace dnnshim::convolution::halo
