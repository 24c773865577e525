#include "ops/convolution/depthwise/plan_parts.h"

namespace dnnshim::convolution::depthwise {
namespace {

constexpr int kMostThreads = 256;
constexpr int kMostSharedBytes = 46 * 1024;
constexpr int kFloatBytes = sizeof(float);

int chosen(int asked, int usual) { return asked != 0 ? asked : usual; }

std::optional<Stencil> stencil_of(const Problem& problem) {
  const Axis& down = problem.axes[0];
  const Axis& across = problem.axes[1];
  if (problem.axis_count != 2 || problem.filters != problem.channels || down.window != across.window ||
      down.stride != across.stride || down.stride > 2 || down.dilation != 1 || across.dilation != 1 ||
      (down.window != 3 && down.window != 5 && down.window != 7)) {
    return std::nullopt;
  }
  // The kernels find a slab's taps with an int.
  for (int d = 0; d < 4; ++d) {
    if (problem.strides[kFilter][d] >= kIndexLimit / (kMostThreads * down.window)) return std::nullopt;
  }
  const Pace strided = problem.direction == Direction::backward_data ? Pace::doubling : Pace::halving;
  return Stencil{static_cast<int>(down.window), down.stride == 1 ? Pace::even : strided};
}

// All but how the work is dealt out.
std::optional<Walk> walk_of(const Problem& problem, const Stencil& stencil) {
  const std::optional<Planes> source = planes_of(problem, source_of(problem));
  const std::optional<Planes> target = planes_of(problem, target_of(problem));
  if (!source || !target) return std::nullopt;
  Walk walk;
  walk.source = *source;
  walk.target = *target;
  walk.images = static_cast<int>(problem.batch);
  walk.channels = static_cast<int>(problem.channels);
  if (stencil.pace == Pace::doubling) {
    const auto pad = static_cast<int>(problem.axes[0].pad_before);
    walk.source.first_row = pad / 2;
    walk.target.first_row = -(pad % 2);
    walk.target.first_column = -((pad_of(problem, 1) + stencil.phase()) & 1);
    walk.source.first_column = (walk.target.first_column - pad_of(problem, 1) + stencil.phase()) / 2;
  } else {
    walk.source.first_row = stencil.window - stencil.reads() - pad_of(problem, 0);
    walk.source.first_column = -pad_of(problem, 1);
  }
  walk.steps.end = static_cast<int>(ceil_div(walk.target.rows - walk.target.first_row, stencil.writes()));
  if (is_gradient(problem)) {
    // Only the steps that read a row of x. Shifts round down.
    const int shift = stencil.reads() - 1;
    walk.steps.begin = std::max(-stencil.lead(), -walk.source.first_row >> shift);
    const int end = ((walk.source.rows - 1 - walk.source.first_row) >> shift) + 1;
    walk.steps.end = std::max(walk.steps.begin + 1, std::min(walk.steps.end, end));
  }
  walk.strips =
      Count(static_cast<int>(ceil_div(walk.target.columns - walk.target.first_column, stencil.columns())));
  return walk;
}

// Long bands repeat fewer steps, and short ones fill the card.
int choose_band_steps(const Walk& walk, int width, int longest, const DeviceFacts& facts) {
  const double strips = 1.0 * walk.images * walk.channels * walk.strips.value() / width;
  const double filling = strips * walk.steps.size() / (facts.multiprocessors * 256);
  return static_cast<int>(std::clamp<double>(filling, 1, longest));
}

// A thread of the filter gradient takes several images, so that the partial sums do not grow with the batch.
int choose_image_groups(const Walk& walk, std::int64_t threads_per_image, int wanted,
                        const DeviceFacts& facts) {
  const std::int64_t groups = ceil_div(std::int64_t{facts.multiprocessors} * wanted, threads_per_image);
  return static_cast<int>(ceil_div(walk.images, ceil_div(walk.images, groups)));
}

bool set_blocks(Plan& plan, std::int64_t parts, bool gradient) {
  plan.walk.slabs = Count(static_cast<int>(ceil_div(plan.walk.channels, plan.walk.slab_channels)));
  if (parts >= kIndexLimit / kMostThreads || parts * plan.walk.slabs.value() >= kIndexLimit) return false;
  plan.blocks = static_cast<int>(parts) * plan.walk.slabs.value();
  plan.parts = gradient ? static_cast<int>(parts) : 0;
  return true;
}

// A multiple of 8 keeps a warp's accesses to whole sectors.
int choose_lanes(int all) {
  for (const int lanes : {32, 24, 16, 40}) {
    if (all % lanes == 0) return lanes;
  }
  return all <= 64 ? all : static_cast<int>(round_up(even_piece(all, 32), 8));
}

bool deal_channels(Plan& plan, bool gradient, const DeviceFacts& facts, const Tuning& tuning) {
  Walk& walk = plan.walk;
  const int all_lanes = walk.channels / plan.width;
  const int lanes = chosen(tuning.lanes, choose_lanes(all_lanes));
  const int members = std::max(1, chosen(tuning.threads, 128) / lanes);
  walk.slab_channels = lanes * plan.width;
  walk.band_steps = even_piece(walk.steps.size(),
                               chosen(tuning.band_steps, choose_band_steps(walk, plan.width, 28, facts)));
  const auto bands = static_cast<int>(ceil_div(walk.steps.size(), walk.band_steps));
  const std::int64_t places = std::int64_t{bands} * walk.strips.value();
  walk.image_groups =
      gradient ? choose_image_groups(walk, places * all_lanes, chosen(tuning.gradient_threads, 1024), facts)
               : walk.images;
  plan.kernel = Kernel::channels;
  plan.channels = {Count(lanes), members, Count(bands), std::max(0, chosen(tuning.prefetch_steps, 2))};
  plan.threads = lanes * members;
  plan.shared_bytes = (gradient ? members : 1) * walk.slab_channels * plan.stencil.taps() * kFloatBytes;
  return set_blocks(plan, ceil_div(places * walk.image_groups, members), gradient);
}

// Sets the block's shape, and says whether it fits.
bool try_planes(Plan& plan, int channels, int bands, int element_bytes, bool gradient) {
  Walk& walk = plan.walk;
  const Stencil& stencil = plan.stencil;
  const std::int64_t steps = std::int64_t{bands} * walk.band_steps;
  // With a vector to spare, since a copy starts as far into one as the tensor's rows do.
  const auto room = [&](const Planes& planes, std::int64_t rows) {
    const std::int64_t all =
        std::int64_t{channels - 1} * planes.rows + std::min<std::int64_t>(rows, planes.rows);
    return round_up(all * planes.columns, 16 / element_bytes) + 16 / element_bytes;
  };
  const std::int64_t source = room(walk.source, (steps + (gradient ? 0 : stencil.lead())) * stencil.reads());
  const std::int64_t target = room(walk.target, (steps + (gradient ? stencil.lead() : 0)) * stencil.writes());
  const std::int64_t members = std::int64_t{bands} * walk.strips.value();
  const std::int64_t staged = (source + target) * element_bytes;
  const std::int64_t taps = std::int64_t{channels} * stencil.taps() * kFloatBytes;
  const std::int64_t bytes = gradient ? std::max(staged, members * taps) : staged + taps;
  if (bytes > kMostSharedBytes || channels * members > kMostThreads) return false;
  walk.slab_channels = channels;
  plan.planes = {Count(bands), Count(static_cast<int>(ceil_div(walk.steps.size(), steps))),
                 static_cast<int>(members), static_cast<int>(source), static_cast<int>(target)};
  plan.threads = static_cast<int>(round_up(channels * members, 32));
  plan.shared_bytes = static_cast<int>(bytes);
  return true;
}

bool shape_planes(Plan& plan, int threads, int element_bytes, bool gradient) {
  const Walk& walk = plan.walk;
  const auto bands = static_cast<int>(ceil_div(walk.steps.size(), walk.band_steps));
  const int most_bands = std::max(1, threads / walk.strips.value());
  for (int channels = most_bands / bands; channels > 1; channels = channels * 3 / 4) {
    if (try_planes(plan, even_piece(walk.channels, channels), bands, element_bytes, gradient)) return true;
  }
  for (int some = std::min(bands, most_bands); some > 0; some = some * 3 / 4) {
    if (try_planes(plan, 1, even_piece(bands, some), element_bytes, gradient)) return true;
  }
  return false;
}

bool deal_planes(Plan& plan, int element_bytes, bool gradient, const DeviceFacts& facts,
                 const Tuning& tuning) {
  Walk& walk = plan.walk;
  const int longest = plan.stencil.window > 3 && plan.stencil.pace == Pace::even ? 14 : 8;
  const int steps = chosen(tuning.band_steps, choose_band_steps(walk, 1, longest, facts));
  walk.band_steps = even_piece(walk.steps.size(), steps);
  while (!shape_planes(plan, chosen(tuning.threads, 128), element_bytes, gradient)) {
    if (walk.band_steps == 1) return false;
    walk.band_steps /= 2;
  }
  const std::int64_t chunks = plan.planes.chunks.value();
  walk.image_groups = gradient ? choose_image_groups(walk, chunks * plan.planes.members * walk.channels,
                                                     chosen(tuning.gradient_threads, 1024), facts)
                               : walk.images;
  plan.kernel = Kernel::planes;
  return set_blocks(plan, chunks * walk.image_groups, gradient);
}

bool is_packed(const Planes& planes, int channels) {
  return (planes.columns == 1 || planes.column_stride == 1) &&
         (planes.rows == 1 || planes.row_stride == planes.columns) &&
         (channels == 1 || planes.channel_stride == std::int64_t{planes.rows} * planes.columns);
}

bool has_channels_inside(const Planes& planes, int width) {
  return planes.channel_stride == 1 && planes.image_stride % width == 0 && planes.row_stride % width == 0 &&
         planes.column_stride % width == 0;
}

}  // namespace

std::optional<Plan> plan_walk(const Problem& problem, const DeviceFacts& facts, const Tuning& tuning) {
  const std::optional<Stencil> stencil = stencil_of(problem);
  const std::optional<Walk> walk = stencil ? walk_of(problem, *stencil) : std::nullopt;
  if (!stencil || !walk) return std::nullopt;
  Plan plan;
  plan.stencil = *stencil;
  plan.walk = *walk;
  const int element_bytes = size_of(problem.type);
  const int width = channels_per_thread(stencil->window, element_bytes);
  bool dealt = false;
  if (walk->channels % width == 0 && has_channels_inside(walk->source, width) &&
      has_channels_inside(walk->target, width)) {
    plan.width = width;
    dealt = deal_channels(plan, is_gradient(problem), facts, tuning);
  } else if (is_packed(walk->source, walk->channels) && is_packed(walk->target, walk->channels)) {
    dealt = deal_planes(plan, element_bytes, is_gradient(problem), facts, tuning);
  }
  return dealt ? std::optional(plan) : std::nullopt;
}

}  // namespace dnnshim::convolution::depthwise
