#include "ops/convolution/dense/plan.h"

#include <algorithm>

#include "ops/convolution/dense/chunks.h"
#include "ops/convolution/dense/tiling.h"
#include "ops/convolution/dense/wgrad.h"
#include "ops/convolution/implicit_gemm/fold.h"
#include "ops/convolution/methods.h"

namespace dnnshim::convolution::dense {
namespace {

// Each phase is a launch.
constexpr std::int64_t kMostPhases = 64;

// Below these a tile is nearly all padding, and one launch of the general kernel is as quick.
constexpr double kFewestProducts = 1 << 20;
constexpr int kNarrowestGroup = 4;

// Below these, too much of a line is padding.
constexpr std::int64_t kSmallestPlane = 96;
constexpr int kFewestImagesInLine = 16;

bool is_within_limits(const Problem& problem) {
  double phases = 1;
  for (const Axis& axis : problem.axes) {
    const std::int64_t padded = axis.size + axis.pad_before + axis.pad_after;
    if (axis.window > kLargestWindow || std::max(padded, axis.stride) > kMostElements / 4) return false;
    phases *= static_cast<double>(std::min(axis.stride, axis.size));
  }
  return std::max(problem.channels, problem.filters) <= kLargestStep / 8 &&
         problem.shape(kFilter).elements() <= kMostElements &&
         (problem.direction != Direction::backward_data || phases <= kMostPhases);
}

// On planes only the filter gradient runs on Hopper's mainloop. It is worth a gather to get the others there,
// unless the output has so few channels that the gather would take most of the time.
bool prefers_planes(const Problem& problem, const GemmAxes& axes, const DeviceFacts& facts) {
  if (!is_gemm_on_planes(problem, axes) || volume_of(axes, kImage) < kSmallestPlane) return false;
  if (facts.tensor_cores != TensorCores::hopper) {
    // Ampere's mainloop splits only a plane among blocks, and not the images.
    constexpr int kTileSide = 128;
    const std::int64_t blocks =
        ceil_div(problem.channels, kTileSide) * ceil_div(problem.filters, kTileSide) *
        ceil_div(volume_of(axes, kImage) * size_of(problem.type), k_step_bytes(Mainloop::ampere));
    return problem.direction != Direction::backward_filter || 2 * blocks >= facts.multiprocessors;
  }
  return problem.direction == Direction::backward_filter ||
         group_width(problem, problem.output()) * size_of(problem.type) <= 512;
}

// Hopper's mainloop is over twice as fast as Ampere's. That pays for gathering NHWC too, if each element is
// used often enough.
bool prefers_images(const Problem& problem, const GemmAxes& axes, const DeviceFacts& facts) {
  constexpr std::int64_t kFewestUses = 250;
  const auto fits = [](const GemmAxis& axis) { return fits_tma(exchange_taps_and_positions(axis), 2); };
  if (facts.tensor_cores != TensorCores::hopper || problem.direction != Direction::backward_filter ||
      problem.type != ElementType::f32 || problem.groups != 1 || axes[0] != GemmAxis{} ||
      !std::ranges::all_of(axes, fits)) {
    return false;
  }
  return !is_readable(problem, axes, kImage) || !is_readable(problem, axes, kResult) ||
         problem.shape(kFilter).elements() >= kFewestUses * (problem.channels + problem.filters);
}

bool gains_from_folding(const Problem& problem, const Problem& folded, const DeviceFacts& facts) {
  if (problem.direction == Direction::backward_filter) {
    // With many channels, Hopper's mainloop repays the gather that it needs for TF32.
    constexpr int kManyChannels = 64;
    return problem.type != ElementType::f32 || facts.tensor_cores != TensorCores::hopper ||
           problem.channels < kManyChannels;
  }
  // Many launches with little work each take longer than the general method's one.
  constexpr std::int64_t kFewPhases = 16;
  constexpr std::int64_t kFewestPositions = 1000;
  return problem.direction == Direction::forward || is_within_limits(problem) ||
         folded.shape(kFilter).elements() <= kFewPhases * folded.channels * folded.filters ||
         problem.shape(kResult).elements() >= kFewestPositions * problem.filters;
}

bool has_room_for_padding(const Problem& problem, const Plan& plan, int tensor) {
  const AxisStrides view = axis_strides(problem, tensor);
  double packed_stride = static_cast<double>(problem.groups) * padded_width(problem, tensor);
  double padding = 0;
  for (int a = 2; a >= 0; --a) {
    const GemmAxis& axis = plan.axes[a];
    const int margin = std::abs(axis.pad) + std::abs(axis.overhang()) + 2 * axis.reach() + axis.stride - 1;
    padding += margin * (plan.gathers[tensor] ? packed_stride : static_cast<double>(view.at[a]));
    packed_stride *= length_of(axis, tensor);
  }
  return padding <= kMostElements;
}

std::int64_t most_split_bytes(const Problem& problem) {
  return problem.shape(kFilter).elements() / group_width(problem, kImage) * padded_width(problem, kImage) *
         std::int64_t{sizeof(float)};
}

// Up to five tiles of partials for each SM, which even out the last wave. The limit does not fall as the
// batch grows.
std::int64_t most_splits(const Problem& problem, const DeviceFacts& facts) {
  constexpr std::int64_t kTileBytes = std::int64_t{128} * 128 * sizeof(float);
  constexpr int kFewestPositions = 64;
  const std::int64_t positions = problem.shape(kResult).elements() / problem.filters;
  const std::int64_t filling = 5 * kTileBytes * facts.multiprocessors / most_split_bytes(problem);
  return std::clamp<std::int64_t>(std::min(filling, positions / kFewestPositions), 1,
                                  std::int64_t{3} * facts.multiprocessors);
}

// The next two settle the filter's part of the plan, and return its bytes in the workspace.
std::int64_t plan_filter_input(const Problem& problem, Plan& plan) {
  const int along = filter_line_tensor(problem, plan);
  plan.gathers[kFilter] = along != kImage || !is_filter_readable(problem, plan.axes);
  if (!plan.gathers[kFilter]) return 0;
  return problem.groups * group_width(problem, other_than(along)) * volume_of(plan.axes, kFilter) *
         padded_width(problem, along) * size_of(problem.type);
}

std::int64_t plan_filter_output(const Problem& problem, const DeviceFacts& facts, std::int64_t room,
                                Plan& plan) {
  const std::int64_t split_bytes =
      problem.filters * partial_strides(problem, plan)[0] * std::int64_t{sizeof(float)};
  if (split_bytes > kMostElements) return split_bytes;
  const int images = next_chunk_images(problem, plan, problem.batch);
  GemmAxes axes = plan.axes;
  GemmAxis& cut = axes[plan.cut_axis];
  const bool is_one_chunk = images == problem.batch && plan.chunk_rows == cut.positions;
  if (plan.chunk_rows < cut.positions) cut = slice_of(cut, kResult, 0, plan.chunk_rows).axis;
  const std::int64_t step = plan.gathers[kResult] ? problem.groups * padded_width(problem, kResult)
                                                  : result_step(problem, plan.axes);
  const auto most =
      static_cast<int>(std::min({most_splits(problem, facts), kLargestStep / std::max<std::int64_t>(step, 1),
                                 std::max<std::int64_t>(room / split_bytes, 1)}));
  const bool is_writable =
      plan.inner == InnerDim::images ? !problem.flips_filter : is_filter_writable(problem, plan.axes);
  plan.adds_partials = !is_one_chunk || !is_writable;
  plan.k_splits =
      choose_k_splits(outline_wgrad(problem, plan, axes, images), most, plan.adds_partials, facts);
  plan.adds_partials |= plan.k_splits > 1;
  return plan.adds_partials ? plan.k_splits * split_bytes : 0;
}

// A phase of a strided data gradient would write every other element of a plane. Such partial sector writes
// took up to three times as long as going through the workspace.
bool prefers_gathered_output(const Problem& problem, const GemmAxes& axes) {
  return problem.direction == Direction::backward_data && axes[2].stride > 1 &&
         has_planes(problem, axes, kImage);
}

std::optional<Plan> plan_with(Plan plan, const Problem& problem, const DeviceFacts& facts,
                              const Budget& budget) {
  for (const int tensor : {kImage, kResult}) {
    if (tensor == problem.output()) continue;
    plan.gathers[tensor] = plan.inner == InnerDim::images ||
                           (plan.inner == InnerDim::channels && !is_readable(problem, plan.axes, tensor));
    if (!has_room_for_padding(problem, plan, tensor)) return std::nullopt;
  }
  const std::int64_t whole_filter =
      problem.output() == kFilter ? most_split_bytes(problem) : plan_filter_input(problem, plan);
  const std::int64_t lent =
      std::clamp<std::int64_t>(whole_filter - budget.filter_bytes, 0, budget.most_lent_bytes());
  if (!cut_into_chunks(problem, budget.chunk_bytes - lent, plan)) return std::nullopt;
  if (plan.inner == InnerDim::images && plan.chunk_images < kFewestImagesInLine) return std::nullopt;
  const std::int64_t filter_bytes = problem.output() == kFilter
                                        ? plan_filter_output(problem, facts, budget.filter_bytes, plan)
                                        : plan_filter_input(problem, plan);
  if (filter_bytes > budget.filter_bytes + lent) return std::nullopt;
  for (int tensor = 0; tensor < kTensors; ++tensor) {
    plan.places[tensor] = plan.workspace;
    plan.workspace += round_up(tensor == kFilter ? filter_bytes : gathered_bytes(problem, plan, tensor),
                               kWorkspaceAlignment);
  }
  return plan;
}

// Programs size one workspace for their largest batch. A smaller one may be cut into fewer and larger chunks,
// or have more splits, so this is a bound that never falls as the batch grows.
std::size_t workspace_up_to(const Problem& problem, Plan plan, const DeviceFacts& facts) {
  std::int64_t filter_bytes = 0;
  if (problem.output() == kFilter) {
    filter_bytes = most_splits(problem, facts) * most_split_bytes(problem);
  } else {
    filter_bytes = plan_filter_input(problem, plan);
  }
  double chunk_bytes = whole_gathered_bytes(problem, plan);
  if (plan.inner != InnerDim::planes && problem.batch >= kFewestImagesInLine &&
      prefers_images(problem, plan.axes, facts)) {
    Plan other = plan;
    other.inner = InnerDim::images;
    other.gathers = {true, false, true};
    chunk_bytes = whole_gathered_bytes(problem, other);
    other.inner = InnerDim::channels;
    chunk_bytes = std::max(chunk_bytes, whole_gathered_bytes(problem, other));
  }
  constexpr Budget kBudget;
  const auto chunk = static_cast<std::int64_t>(std::min<double>(chunk_bytes, kBudget.chunk_bytes));
  return std::min(chunk + filter_bytes, kBudget.chunk_bytes + kBudget.filter_bytes) +
         kTensors * kWorkspaceAlignment;
}

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, const Budget& budget) {
  if (!allows_tensor_cores(problem, facts) || !is_within_limits(problem)) return std::nullopt;
  const GemmAxes axes = axes_of(problem);
  std::optional<Plan> plan;
  if (prefers_planes(problem, axes, facts)) {
    plan = plan_with({InnerDim::planes, axes}, problem, facts, budget);
  } else if (prefers_images(problem, axes, facts)) {
    plan = plan_with({InnerDim::images, axes}, problem, facts, budget);
  } else if (prefers_gathered_output(problem, axes)) {
    plan = plan_with({InnerDim::channels, axes, {true}}, problem, facts, budget);
  }
  return plan ? plan : plan_with({InnerDim::channels, axes}, problem, facts, budget);
}

Problem form_of(const Problem& problem, const DeviceFacts& facts) {
  const std::optional<Problem> folded = fold_windows(problem);
  return folded && gains_from_folding(problem, *folded, facts) && make_plan(*folded, facts)
             ? *folded
             : without_unread_pixels(problem);
}

Demand demand(const Problem& given, const DeviceFacts& facts) {
  const Problem problem = form_of(given, facts);
  static_assert(Budget{}.chunk_bytes + Budget{}.filter_bytes + kTensors * kWorkspaceAlignment <=
                kMostWorkspace);
  const std::optional<Plan> plan = make_plan(problem, facts);
  if (!kHasCutlass || !plan) return std::nullopt;
  const double products = static_cast<double>(problem.batch * volume_of(plan->axes, kResult)) *
                          static_cast<double>(problem.shape(kFilter).elements());
  const int narrowest = std::min(group_width(problem, kImage), group_width(problem, kResult));
  // The general kernel would sum a filter gradient's positions in one block.
  constexpr int kLongSum = 128;
  const bool is_long =
      problem.output() == kFilter && problem.batch * volume_of(plan->axes, kResult) >= kLongSum;
  if (products * (is_long ? 16 : 1) < kFewestProducts || (problem.groups > 1 && narrowest < kNarrowestGroup))
    return std::nullopt;
  return plan->workspace == 0 ? 0 : workspace_up_to(problem, *plan, facts);
}

std::string_view name_of(const Plan& plan) {
  if (plan.inner != InnerDim::channels)
    return plan.inner == InnerDim::planes ? "dense_planes" : "dense_images";
  return plan.gathers[kImage] || plan.gathers[kResult] ? "dense_gathered" : "dense";
}

}  // namespace dnnshim::convolution::dense

namespace dnnshim::convolution::dense_modest {

std::optional<dense::Plan> make_plan(const Problem& problem, const DeviceFacts& facts) {
  constexpr std::int64_t kRoom = kModestWorkspace - (1 + kTensors) * kWorkspaceAlignment;
  const std::optional<dense::Plan> in_place = dense::make_plan(problem, facts, {0, kRoom});
  return in_place ? in_place : dense::make_plan(problem, facts, {kRoom / 2, kRoom / 2});
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  if (problem.output() != kFilter ||
      dense::demand(problem, facts).value_or(0) + kWorkspaceAlignment <= kModestWorkspace)
    return std::nullopt;
  const std::optional<dense::Plan> plan = make_plan(dense::form_of(problem, facts), facts);
  return plan ? Demand(plan->workspace) : std::nullopt;
}

}  // namespace dnnshim::convolution::dense_modest
