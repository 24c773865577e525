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
  const Strides& filter = problem.strides[kFilter];
  const bool is_dense =
      filter[3] == 1 && filter[2] == down.window && (problem.filters == 1 || filter[0] == taps_of(problem));
  if (!is_dense && !is_gradient(problem)) return std::nullopt;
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

// Long bands repeat fewer steps, and short ones fill the card. A larger window repeats more, and its threads
// have more to do while they wait.
int choose_band_steps(const Plan& plan, int longest, const DeviceFacts& facts) {
  const Walk& walk = plan.walk;
  const int threads = plan.stencil.window == 3 ? 256 : plan.stencil.window == 5 ? 160 : 96;
  const double strips = 1.0 * walk.images * walk.channels * walk.strips.value() / plan.width;
  const double filling = strips * walk.steps.size() / (facts.multiprocessors * threads);
  return static_cast<int>(std::clamp<double>(filling + 0.5, 1, longest));
}

// With a vector to spare, since a copy starts as far into one as the original does.
std::int64_t room_for(std::int64_t elements, int element_bytes) {
  return round_up(elements, 16 / element_bytes) + 16 / element_bytes;
}

bool has_channels_inside(const Walk& walk, int width) {
  const auto is_so = [&](const Planes& planes) {
    return planes.channel_stride == 1 && planes.image_stride % width == 0 && planes.row_stride % width == 0 &&
           planes.column_stride % width == 0;
  };
  return walk.channels % width == 0 && is_so(walk.source) && is_so(walk.target);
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

bool deal_channels(Plan& plan, int element_bytes, bool gradient, const DeviceFacts& facts,
                   const Tuning& tuning) {
  Walk& walk = plan.walk;
  const int all_lanes = walk.channels / plan.width;
  const int lanes = chosen(tuning.lanes, choose_lanes(all_lanes));
  walk.slab_channels = lanes * plan.width;
  const int stage_bytes = plan.stencil.slots(gradient) * plan.width * element_bytes;
  const int stages = chosen(tuning.stages, std::clamp(200 / stage_bytes, 2, 4));
  const int taps_bytes =
      static_cast<int>(room_for(std::int64_t{walk.slab_channels} * plan.stencil.taps(), element_bytes)) *
      element_bytes;
  const int most_threads = (kMostSharedBytes - taps_bytes) / (stages * stage_bytes) / 32 * 32;
  const int members = std::max(1, std::min(most_threads, chosen(tuning.threads, 128)) / lanes);
  walk.band_steps =
      even_piece(walk.steps.size(), chosen(tuning.band_steps, choose_band_steps(plan, 28, facts)));
  const auto bands = static_cast<int>(ceil_div(walk.steps.size(), walk.band_steps));
  const std::int64_t places = std::int64_t{bands} * walk.strips.value();
  walk.image_groups =
      gradient ? choose_image_groups(walk, places * all_lanes, chosen(tuning.gradient_threads, 1024), facts)
               : walk.images;
  plan.kernel = Kernel::channels;
  plan.threads = static_cast<int>(round_up(std::int64_t{lanes} * members, 32));
  plan.channels = {Count(lanes),
                   members,
                   Count(bands),
                   stages,
                   plan.threads * stages * stage_bytes,
                   has_channels_inside(walk, 16 / element_bytes)};
  const int sums_bytes = plan.threads * plan.width * plan.stencil.taps() * kFloatBytes;
  plan.shared_bytes =
      gradient ? std::max(plan.channels.rings_bytes, sums_bytes) : plan.channels.rings_bytes + taps_bytes;
  return set_blocks(plan, ceil_div(places * walk.image_groups, members), gradient);
}

// Sets the block's shape, and says whether it fits.
bool try_planes(Plan& plan, int channels, int bands, int element_bytes, bool gradient) {
  Walk& walk = plan.walk;
  const Stencil& stencil = plan.stencil;
  const std::int64_t steps = std::int64_t{bands} * walk.band_steps;
  const auto room = [&](const Planes& planes, std::int64_t rows) {
    const std::int64_t all =
        std::int64_t{channels - 1} * planes.rows + std::min<std::int64_t>(rows, planes.rows);
    return room_for(all * planes.columns, element_bytes);
  };
  const std::int64_t source = room(walk.source, (steps + (gradient ? 0 : stencil.lead())) * stencil.reads());
  const std::int64_t target = room(walk.target, (steps + (gradient ? stencil.lead() : 0)) * stencil.writes());
  const std::int64_t members = std::int64_t{bands} * walk.strips.value();
  const std::int64_t staged = (source + target) * element_bytes;
  const std::int64_t taps = std::int64_t{channels} * stencil.taps();
  const std::int64_t bytes = gradient ? std::max(staged, members * taps * kFloatBytes)
                                      : staged + room_for(taps, element_bytes) * element_bytes;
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
  // Shared memory limits the threads at work, so bands are short. An odd length keeps them on different
  // banks.
  const Stencil& stencil = plan.stencil;
  const bool is_even = stencil.pace == Pace::even;
  const bool is_short = stencil.window == 3 && (element_bytes == 4 || walk.steps.size() <= 14);
  const int longest = is_short ? 4 : stencil.window == 7 && is_even && element_bytes == 2 ? 14 : 7;
  const int threads = chosen(tuning.threads, stencil.window == 3 && is_even ? 64 : 32);
  const int steps = chosen(tuning.band_steps, choose_band_steps(plan, longest, facts));
  walk.band_steps = even_piece(walk.steps.size(), steps);
  while (!shape_planes(plan, threads, element_bytes, gradient)) {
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
  if (has_channels_inside(*walk, width)) {
    plan.width = width;
    dealt = deal_channels(plan, element_bytes, is_gradient(problem), facts, tuning);
  } else if (is_packed(walk->source, walk->channels) && is_packed(walk->target, walk->channels)) {
    dealt = deal_planes(plan, element_bytes, is_gradient(problem), facts, tuning);
  }
  return dealt ? std::optional(plan) : std::nullopt;
}

}  // namespace dnnshim::convolution::depthwise
