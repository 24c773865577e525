#include "ops/convolution/dense/plan.h"

#include <algorithm>

#include "ops/convolution/dense/filter_gradient.h"
#include "ops/convolution/dense/pieces.h"
#include "ops/convolution/dense/tiling.h"

namespace dnnshim::convolution::dense {
namespace {

#ifdef DNNSHIM_LACKS_CUTLASS
constexpr bool kIsBuilt = false;
#else
constexpr bool kIsBuilt = true;
#endif

// Each is a launch.
constexpr std::int64_t kMostPhases = 64;

// Below these a tile is nearly all padding, and one launch of the general kernel is as quick.
constexpr double kFewestProducts = 1 << 20;
constexpr int kNarrowestGroup = 4;

// Below these, too much of a line is padding.
constexpr std::int64_t kSmallestPlane = 96;
constexpr int kFewestImagesInLine = 16;

bool has_tensor_core_types(const Problem& problem) {
  if (problem.type == ElementType::f64 || problem.compute_type == ElementType::f64) return false;
  return problem.type != ElementType::f32 || problem.math != Math::fma;
}

bool is_within_limits(const Problem& problem) {
  double phases = 1;
  for (const Axis& axis : problem.axes) {
    const std::int64_t padded = axis.size + axis.pad_before + axis.pad_after;
    if (axis.window > kLargestWindow || std::max(padded, axis.stride) > kMostElements / 4) return false;
    phases *= static_cast<double>(std::min(axis.stride, axis.size));
  }
  return std::max(problem.channels, problem.filters) <= kMostElements / 8 &&
         problem.shape(kFilter).elements() <= kMostElements &&
         (problem.direction != Direction::backward_data || phases <= kMostPhases);
}

// On planes only the filter gradient runs on Hopper's mainloop. It is worth a gather to get the others there,
// unless they have so few channels that memory bounds them.
bool prefers_planes(const Problem& problem, const Spans& spans, const DeviceFacts& facts) {
  if (!is_product_of_planes(problem, spans) || volume_of(spans, kImage) < kSmallestPlane) return false;
  if (facts.tensor_cores != TensorCores::hopper || problem.direction == Direction::backward_filter)
    return true;
  const int output_bytes = group_width(problem, problem.output()) * size_of(problem.type);
  return output_bytes <= 512 || group_width(problem, other_than(problem.output())) <= 64;
}

// Hopper's mainloop is over twice as fast as Ampere's. That pays for gathering NHWC too, if each element is
// used often enough.
bool prefers_images(const Problem& problem, const Spans& spans, const DeviceFacts& facts) {
  constexpr std::int64_t kFewestUses = 250;
  const auto fits = [](const Span& span) { return fits_copy_engine(exchange_taps_and_positions(span), 2); };
  if (facts.tensor_cores != TensorCores::hopper || problem.direction != Direction::backward_filter ||
      problem.type != ElementType::f32 || problem.groups != 1 || spans[0] != Span{} ||
      !std::ranges::all_of(spans, fits)) {
    return false;
  }
  return !is_readable(problem, spans, kImage) || !is_readable(problem, spans, kResult) ||
         problem.shape(kFilter).elements() >= kFewestUses * (problem.channels + problem.filters);
}

bool has_room_for_padding(const Problem& problem, const Plan& plan, int tensor) {
  const View view = view_of(problem, tensor);
  double packed_stride = static_cast<double>(problem.groups) * padded_width(problem, tensor);
  double padding = 0;
  for (int a = 2; a >= 0; --a) {
    const Span& span = plan.spans[a];
    const int margin = std::abs(span.pad) + std::abs(span.overhang()) + 2 * span.reach() + span.stride - 1;
    padding += margin * (plan.gathers[tensor] ? packed_stride : static_cast<double>(view.at[a]));
    packed_stride *= length_of(span, tensor);
  }
  return padding <= kMostElements;
}

// The next two settle the filter's part of the plan, and return its bytes in the workspace.
std::int64_t plan_filter_input(const Problem& problem, Plan& plan) {
  const int along = filter_line_tensor(problem, plan);
  plan.gathers[kFilter] = along != kImage || !is_filter_readable(problem, plan.spans);
  if (!plan.gathers[kFilter]) return 0;
  return problem.groups * group_width(problem, other_than(along)) * volume_of(plan.spans, kFilter) *
         padded_width(problem, along) * size_of(problem.type);
}

std::int64_t plan_filter_output(const Problem& problem, const DeviceFacts& facts, const Budget& budget,
                                Plan& plan) {
  const std::int64_t part_bytes =
      problem.filters * partial_strides(problem, plan)[0] * std::int64_t{sizeof(float)};
  if (part_bytes > kMostElements) return part_bytes;
  const int images = next_piece_images(problem, plan, problem.batch);
  Spans spans = plan.spans;
  Span& cut = spans[plan.cut_axis];
  const bool is_one_piece = images == problem.batch && plan.piece_rows == cut.positions;
  if (plan.piece_rows < cut.positions) cut = slice_of(cut, kResult, 0, plan.piece_rows).span;
  const auto most = static_cast<int>(std::max<std::int64_t>(1, budget.filter_bytes / part_bytes));
  plan.splits = choose_splits(outline_filter_gradient(problem, plan, spans, images), most, facts);

  const bool is_writable =
      plan.lines == Lines::images ? !problem.flips_filter : is_filter_writable(problem, plan.spans);
  plan.adds_partials = plan.splits > 1 || !is_one_piece || !is_writable;
  return plan.adds_partials ? plan.splits * part_bytes : 0;
}

std::optional<Plan> plan_with(Plan plan, const Problem& problem, const DeviceFacts& facts,
                              const Budget& budget) {
  for (const int tensor : {kImage, kResult}) {
    if (tensor == problem.output()) continue;
    plan.gathers[tensor] = plan.lines == Lines::images ||
                           (plan.lines == Lines::channels && !is_readable(problem, plan.spans, tensor));
    if (!has_room_for_padding(problem, plan, tensor)) return std::nullopt;
  }
  if (!cut_into_pieces(problem, budget.piece_bytes, plan)) return std::nullopt;
  if (plan.lines == Lines::images && plan.piece_images < kFewestImagesInLine) return std::nullopt;
  const std::int64_t filter_bytes = problem.output() == kFilter
                                        ? plan_filter_output(problem, facts, budget, plan)
                                        : plan_filter_input(problem, plan);
  if (filter_bytes > budget.filter_bytes) return std::nullopt;
  for (int tensor = 0; tensor < kTensors; ++tensor) {
    plan.places[tensor] = plan.workspace;
    plan.workspace += round_up(tensor == kFilter ? filter_bytes : gathered_bytes(problem, plan, tensor),
                               kWorkspaceAlignment);
  }
  return plan;
}

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, const Budget& budget) {
  if (facts.tensor_cores == TensorCores::none || !has_tensor_core_types(problem) ||
      !is_within_limits(problem))
    return std::nullopt;
  const Spans spans = spans_of(problem);
  std::optional<Plan> plan;
  if (prefers_planes(problem, spans, facts)) {
    plan = plan_with({Lines::planes, spans}, problem, facts, budget);
  } else if (prefers_images(problem, spans, facts)) {
    plan = plan_with({Lines::images, spans}, problem, facts, budget);
  }
  return plan ? plan : plan_with({Lines::channels, spans}, problem, facts, budget);
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  static_assert(Budget{}.piece_bytes + Budget{}.filter_bytes + kTensors * kWorkspaceAlignment <=
                kMostWorkspace);
  const std::optional<Plan> plan = make_plan(problem, facts);
  if (!kIsBuilt || !plan) return std::nullopt;
  const double products = static_cast<double>(problem.batch * volume_of(plan->spans, kResult)) *
                          static_cast<double>(problem.shape(kFilter).elements());
  const int narrowest = std::min(group_width(problem, kImage), group_width(problem, kResult));
  if (products < kFewestProducts || (problem.groups > 1 && narrowest < kNarrowestGroup)) return std::nullopt;
  return plan->workspace;
}

std::string_view name_of(const Plan& plan) {
  if (plan.lines != Lines::channels) return plan.lines == Lines::planes ? "dense_planes" : "dense_images";
  return plan.gathers[kImage] || plan.gathers[kResult] ? "dense_gathered" : "dense";
}

}  // namespace dnnshim::convolution::dense
