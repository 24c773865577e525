#include "ops/convolution/halo/fprop.h"

#include <climits>
#include <cmath>

#include "ops/convolution/halo/estimate.h"
#include "ops/convolution/implicit_gemm/layouts.h"

namespace dnnshim::convolution::halo {
namespace {

constexpr int kPanelColumns = matrix::kPanelRowBytes / 2;

int taps_of(const Problem& problem) { return static_cast<int>(volume_of(axes_of(problem), kFilter)); }

std::optional<FpropAxes> axes_for(const Problem& problem) {
  const GemmAxes given = axes_of(problem);
  const bool is_forward = problem.direction == Direction::forward;
  FpropAxes axes;
  Point phases{1, 1, 1, 1};
  for (int a = 0, tap_stride = 1; a < 3; tap_stride *= given[2 - a++].window) {
    const GemmAxis& axis = given[2 - a];
    const auto place_of = [&](int tap) {
      return (problem.flips_filter ? axis.window - 1 - tap : tap) * tap_stride;
    };
    if (is_forward) {
      axes.of_phase[a][0] = {axis.window, axis.pad, axis.positions, place_of(0)};
      axes.strides[a] = axis.stride;
      axes.dilations[a] = axis.dilation;
      axes.tap_steps[a] = place_of(1) - place_of(0);
      continue;
    }
    phases[a] = std::min(axis.stride, axis.size);
    if (phases[a] > kMostPhases) return std::nullopt;
    axes.output_strides[a] = axis.stride;
    axes.tap_steps[a] = place_of(0) - place_of(tap_order_of(given).periods[2 - a]);
    for (int remainder = 0; remainder < phases[a]; ++remainder) {
      const auto [own, last_tap] = phase_of(axis, remainder);
      axes.of_phase[a][remainder] = {last_tap ? own.window : 0, own.pad, own.positions,
                                     place_of(last_tap.value_or(0))};
      axes.dilations[a] = std::max(axes.dilations[a], own.dilation);
    }
  }
  axes.phases = Box(phases);
  return axes;
}

// 0 unless the taps are evenly spaced.
std::int64_t tap_stride_of(const Problem& problem) {
  return even_step(problem, axes_of(problem), kFilter, false);
}

bool has_vectors_along(const Image& output, Vectors vectors, const Box& box, ElementType type) {
  // Lanes store 16-bit elements eight at a time, and others in pairs.
  const int vector = size_of(type) == 2 ? kVectorBytes / 2 : 2;
  const auto are_whole = [&](int first_axis) {
    for (int a = first_axis; a < 4; ++a) {
      if (output.sizes[a] > 1 && output.strides[a] % vector != 0) return false;
    }
    return true;
  };
  if (vectors == Vectors::channels)
    return output.channel_stride == 1 && output.channels % vector == 0 && are_whole(0);
  if (size_of(type) != 2 || output.strides[0] != 1 || output.channel_stride % vector != 0) return false;
  const int width = output.sizes[0];
  if (box.side(0) % vector == 0 && width % vector == 0 && are_whole(1)) return true;
  return box.side(0) == width && output.strides[1] == width && width * box.side(1) % vector == 0 &&
         std::int64_t{width} * output.sizes[1] % vector == 0 && are_whole(2);
}

class FpropPlanner {
 public:
  FpropPlanner(const Problem& problem, const DeviceFacts& facts, const FpropAxes& axes, const Choices& only)
      : problem_(problem), facts_(facts), only_(only), estimator_(problem, facts) {
    const int from = other_than(problem.output());
    plan_.axes = axes;
    plan_.patch.image = Image(problem, from);
    // The rest of a slice would be the next group's channels.
    plan_.patch.uses_tma = suits_tma(plan_.patch.image, problem.type, matrix::kSliceBytes);
    if (!plan_.patch.uses_tma && is_one_pointwise_axis(problem) &&
        suits_tma(plan_.patch.image, problem.type, matrix::kSliceBytes, true))
      plan_.patch.uses_tma = plan_.patch.is_planar = true;
    plan_.output.image = Image(problem, problem.output());
    plan_.output.is_planar = plan_.patch.is_planar;
    plan_.filter_form = from == kImage ? FilterForm::in_place : FilterForm::transposed;
    plan_.tile = kFpropTiles[0];
    if (!filter_box(problem, plan_, nullptr).fits_tma() || (from != kImage && size_of(problem.type) != 2)) {
      plan_.filter_form = FilterForm::gathered;
      plan_.workspace = problem.groups * plan_.output.image.channels * taps_of(problem) *
                        padded_width(problem, from) * size_of(problem.type);
    }
    for (int a = 0; a < 3; ++a) {
      int windows = 0;
      for (int p = 0; p < axes.phases.side(a); ++p) {
        const PhaseAxis& phase = axes.of_phase[a][p];
        extents_[a] = std::max(extents_[a], phase.positions);
        reaches_[a] = std::max(reaches_[a], (phase.window - 1) * axes.dilations[a]);
        windows += phase.window;
      }
      plan_.axes.mean_taps *= 1.0 * windows / axes.phases.side(a);
    }
    extents_[3] = static_cast<int>(problem.batch);
  }

  void consider(const Tile& tile) {
    plan_.tile = tile;
    plan_.k_splits = 1;
    for (const bool by_tma : {true, false}) {
      if (allows(only_.k_splits, 1) && allows(only_.moves_by_tma, by_tma) && (!by_tma || can_store_by_tma()))
        consider_boxes(by_tma);
    }
    for (plan_.k_splits = 2; can_split(tile) && plan_.k_splits <= facts_.max_cluster_blocks;
         plan_.k_splits *= 2) {
      if (allows(only_.k_splits, plan_.k_splits) && allows(only_.moves_by_tma, false)) consider_boxes(false);
    }
  }

  const std::optional<FpropPlan>& best() const { return best_; }

 private:
  // It takes a producer warp that has no patch to copy. A box must not reach into the next group, and TMA
  // stores whole vectors.
  bool can_store_by_tma() const {
    const Image& image = plan_.output.image;
    const int size = size_of(problem_.type);
    return plan_.patch.uses_tma && plan_.axes.output_strides == Point{1, 1, 1, 1} &&
           output_row_bytes(plan_.tile, size) > 0 &&
           suits_tma(image, problem_.type, plan_.tile.columns * size, plan_.output.is_planar) &&
           (plan_.output.is_planar ? image.sizes[0] : image.channels) % (kVectorBytes / size) == 0;
  }

  void consider_boxes(bool stores_by_tma) {
    const Tile& tile = plan_.tile;
    const int size = size_of(problem_.type);
    plan_.output.uses_tma = stores_by_tma;
    plan_.output.row_bytes = plan_.output.is_planar ? tile.columns * size : output_row_bytes(tile, size);
    plan_.output_bytes = tile.rows() * tile.columns *
                         (plan_.k_splits > 1 ? int{sizeof(float)}
                          : stores_by_tma    ? size
                                             : 0);
    if (cannot_win(std::ceil(volume_of(extents_) / tile.rows()))) return;
    const int longest_row = row_bytes_for(plan_.patch.image.channels, problem_.type);
    // Stores to planes are quicker in whole vectors.
    const int unit = plan_.output.image.channel_stride == 1 || plan_.patch.is_planar ? 1 : kVectorBytes / 2;
    // Half a tile may be all that shared memory has room for.
    for (const int rows : {tile.rows(), tile.rows() / 2}) {
      for_each_box(extents_, rows, unit, [&](Point sides) {
        if (plan_.patch.is_planar) {
          sides[0] = static_cast<int>(round_up(sides[0], panel_pixels(problem_.type)));
          sides[3] = std::min(sides[3], rows / sides[0]);
          if (sides[3] == 0) return;
        }
        if (cannot_win(volume_of(boxes_over(extents_, sides)))) return;
        const std::optional<Box> pixels =
            patch_for(sides, plan_.axes.strides, reaches_, plan_.patch.uses_tma && !plan_.patch.is_planar);
        if (!pixels) return;
        if (stores_by_tma && !plan_.output.is_planar && std::ranges::max(sides) > matrix::kLongestBoxSide)
          return;
        plan_.output.box = plan_.box = Box(sides);
        plan_.patch.box = *pixels;
        for (int bytes = longest_row; bytes >= matrix::kSliceBytes; bytes /= 2) {
          if (fill_shared_memory(bytes)) return weigh(boxes_over(extents_, sides));
        }
      });
      if (best_) return;
    }
  }

  double tiles_of(double boxes) const {
    return boxes * static_cast<double>(ceil_div(plan_.output.image.channels, plan_.tile.columns)) *
           plan_.axes.phases.volume() * plan_.output.image.groups;
  }

  // By its products alone, which saves most of the search.
  bool cannot_win(double boxes) const {
    const auto slices = static_cast<double>(
        ceil_div(std::int64_t{plan_.patch.image.channels} * size_of(problem_.type), matrix::kSliceBytes));
    const double waves = estimator_.waves_of(tiles_of(boxes), plan_.k_splits);
    if (plan_.k_splits > 1 && waves > 1 && !only_.k_splits) return true;
    return best_ && estimator_.least_time(
                        plan_.tile, waves * plan_.axes.mean_taps * slices / plan_.k_splits) >= best_->time;
  }

  // With few taps a patch is used up as quickly as a tile of the filter, and needs as many stages.
  bool fill_shared_memory(int row_bytes) {
    plan_.patch.row_bytes = row_bytes;
    plan_.patch_bytes = padded_to_panel(plan_.patch.bytes());
    const bool is_transposed = plan_.filter_form == FilterForm::transposed;
    plan_.filter_bytes =
        padded_to_panel(row_bytes * round_up(plan_.tile.columns, is_transposed ? kPanelColumns : 1));
    const int room = std::min(shared_budget(plan_.patch.uses_tma), facts_.shared_bytes_per_block) -
                     kBarrierBytes - plan_.output_bytes;
    const int both =
        plan_.patch_bytes + static_cast<int>(std::ceil(plan_.axes.mean_taps)) * plan_.filter_bytes;
    plan_.patch_stages = std::clamp(room / both, 2, matrix::kMostStages);
    plan_.filter_stages = std::min((room - plan_.patch_stages * plan_.patch_bytes) / plan_.filter_bytes,
                                   int{matrix::kMostStages});
    return plan_.filter_stages >= 3;
  }

  Vectors vectors() const {
    const ElementType type = problem_.type;
    if (plan_.tile.columns >= 32 && has_vectors_along(plan_.output.image, Vectors::channels, plan_.box, type))
      return Vectors::channels;
    const bool is_strided = plan_.axes.output_strides != Point{1, 1, 1, 1};
    return !is_strided && has_vectors_along(plan_.output.image, Vectors::pixels, plan_.box, type)
               ? Vectors::pixels
               : Vectors::none;
  }

  void weigh(const Point& boxes) {
    const double tiles = tiles_of(volume_of(boxes));
    if (2 * tiles * plan_.k_splits > INT_MAX) return;
    plan_.tiles = static_cast<int>(tiles);
    plan_.vectors = vectors();
    plan_.time = estimator_.time_of(plan_);
    if (best_ && plan_.time >= best_->time) return;
    plan_.column_tiles =
        FastDivmod(static_cast<int>(ceil_div(plan_.output.image.channels, plan_.tile.columns)));
    plan_.phase_count = FastDivmod(plan_.axes.phases.volume());
    plan_.boxes = Box(boxes);
    plan_.box_count = FastDivmod(plan_.boxes.volume());
    plan_.clusters =
        FastDivmod(plan_.k_splits > 1 ? plan_.tiles : std::min(plan_.tiles, facts_.multiprocessors));
    best_ = plan_;
  }

  const Problem& problem_;
  const DeviceFacts& facts_;
  const Choices& only_;
  Estimator estimator_;
  FpropPlan plan_;
  Point extents_{};  // of the largest phase
  Point reaches_{};
  std::optional<FpropPlan> best_;
};

}  // namespace

std::optional<FpropPlan> plan_fprop(const Problem& given, const DeviceFacts& facts, const Choices& only) {
  const Problem problem = flattened(given, true);
  const std::optional<FpropAxes> axes = axes_for(problem);
  if (!axes) return std::nullopt;
  FpropPlanner planner(problem, facts, *axes, only);
  for (const Tile& tile : kFpropTiles) {
    if (allows(only.tile, tile)) planner.consider(tile);
  }
  return planner.best();
}

matrix::TensorBox filter_box(const Problem& problem, const FpropPlan& plan, const void* data) {
  const int inputs = plan.patch.image.channels;
  const int outputs = plan.output.image.channels;
  const int taps = taps_of(problem);
  const int chunk_channels = plan.patch.row_bytes / size_of(problem.type);
  const AxisStrides view = axis_strides(problem, kFilter);
  matrix::TensorBox box{
      data,
      problem.type,
      plan.patch.row_bytes,
      {inputs, outputs, taps, plan.output.image.groups, 1},
      {view.channel, view.outer, tap_stride_of(problem), view.outer * group_width(problem, kResult)},
      {chunk_channels, plan.loaded_columns(), 1, 1, 1}};
  if (plan.filter_form == FilterForm::gathered) {
    const std::int64_t line = round_up(inputs, vector_length(problem));
    box.strides = {1, line * taps, line, line * taps * outputs};
  } else if (plan.filter_form == FilterForm::transposed) {
    std::swap(box.sizes[0], box.sizes[1]);
    box.swizzle_bytes = matrix::kPanelRowBytes;
    box.box = {kPanelColumns, chunk_channels, 1, 1, 1};
  }
  return box;
}

Gather filter_gather(const Problem& problem, const void* filter, void* workspace) {
  const int from = other_than(problem.output());
  const GemmAxes axes = axes_of(problem);
  const AxisStrides view = axis_strides(problem, kFilter);
  Gather job{.from = static_cast<const std::byte*>(filter),
             .to = static_cast<std::byte*>(workspace),
             .element_bytes = size_of(problem.type),
             .length = group_width(problem, from),
             .padded_length = padded_width(problem, from),
             .stride = from == kImage ? view.channel : view.outer};
  const std::array<std::pair<std::int64_t, std::int64_t>, Gather::kDigits> digits{
      {{axes[2].window, view.at[2]},
       {axes[1].window, view.at[1]},
       {axes[0].window, view.at[0]},
       {group_width(problem, problem.output()), from == kImage ? view.outer : view.channel},
       {problem.groups, view.outer * group_width(problem, kResult)}}};
  std::int64_t packed_stride = job.padded_length;
  for (int d = 0; d < Gather::kDigits; packed_stride *= digits[d++].first)
    job.digits[d] = {FastDivmod(static_cast<int>(digits[d].first)), digits[d].second, packed_stride};
  return with_nearest_digit_first(job);
}

}  // namespace dnnshim::convolution::halo
