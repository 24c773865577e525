#include "ops/convolution/depthwise/plan.h"

#include "ops/convolution/depthwise/plan_parts.h"

namespace dnnshim::convolution::depthwise {
namespace {

// Past these a channel's filters make a matrix worth multiplying, as in a first layer or a Fourier transform.
constexpr int kMostMultiplier = 16;
constexpr int kMostFiltersOfOneChannel = 4;

bool is_ours(const Problem& problem) {
  if (problem.groups != problem.channels || problem.type == ElementType::f64 ||
      problem.type == ElementType::int8)
    return false;
  if (problem.filters >
      (problem.channels == 1 ? kMostFiltersOfOneChannel : problem.channels * kMostMultiplier))
    return false;
  std::int64_t weights = problem.filters;
  for (const Axis& axis : problem.axes) {
    const std::int64_t reach = axis.size + axis.pad_before + axis.pad_after;
    if (std::max({reach, axis.stride, axis.dilation, weights}) >= kIndexLimit) return false;
    weights *= axis.window;
  }
  return weights < kIndexLimit && problem.batch < kIndexLimit;
}

// The last axis of the problem becomes the last of the three.
Taps taps_in_order(const Problem& problem) {
  const bool reversed = problem.flips_filter != (problem.direction == Direction::backward_data);
  Taps taps{.filter_stride = problem.strides[kFilter][0]};
  for (int a = 0; a < problem.axis_count; ++a) {
    const std::int64_t stride = problem.strides[kFilter][2 + a];
    taps.strides[kMaxAxes - problem.axis_count + a] = reversed ? -stride : stride;
    if (reversed) taps.first += (problem.axes[a].window - 1) * stride;
  }
  return taps;
}

}  // namespace

std::optional<Planes> planes_of(const Problem& problem, int tensor) {
  const Shape shape = problem.shape(tensor);
  const Strides& strides = problem.strides[tensor];
  const std::int64_t row_stride = shape.dims[2] == 1 ? 0 : strides[2];
  const std::int64_t column_stride = shape.dims[3] == 1 ? 0 : strides[3];
  const std::int64_t limit = kIndexLimit / size_of(problem.type);
  if (std::min(row_stride, column_stride) < 0 || std::max(row_stride, column_stride) >= limit ||
      shape.dims[2] * row_stride + shape.dims[3] * column_stride >= limit) {
    return std::nullopt;
  }
  return Planes{.image_stride = shape.dims[0] == 1 ? 0 : strides[0],
                .channel_stride = shape.dims[1] == 1 ? 0 : strides[1],
                .row_stride = static_cast<int>(row_stride),
                .column_stride = static_cast<int>(column_stride),
                .rows = static_cast<int>(shape.dims[2]),
                .columns = static_cast<int>(shape.dims[3])};
}

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, bool may_slide) {
  if (!is_ours(problem)) return std::nullopt;
  const auto fits = [&](const std::optional<Plan>& plan) {
    return plan && workspace_bytes(problem, *plan) <= kMostWorkspace;
  };
  std::optional<Plan> plan = may_slide ? plan_sliding(problem, facts) : std::nullopt;
  if (!fits(plan)) plan = plan_wide(problem, facts);
  if (!fits(plan) && may_slide) plan = plan_runs(problem, facts);
  if (!fits(plan)) plan = plan_direct(problem, facts);
  if (!plan || !fits(plan)) return std::nullopt;
  plan->taps = taps_in_order(problem);
  return plan;
}

std::size_t workspace_bytes(const Problem& problem, const Plan& plan) {
  return static_cast<std::size_t>(std::max(plan.k_splits, plan.reserved_splits) * problem.filters *
                                  taps_of(problem)) *
         sizeof(float);
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  const std::optional<Plan> plan = make_plan(problem, facts);
  if (!plan) return std::nullopt;
  if (!is_wgrad(problem)) return workspace_bytes(problem, *plan);
  // Enough for the plan that misaligned pointers would get, too.
  const std::optional<Plan> other = make_plan(problem, facts, false);
  return std::max(workspace_bytes(problem, *plan), other ? workspace_bytes(problem, *other) : 0);
}

std::string_view name_of(Kernel kernel) {
  switch (kernel) {
    case Kernel::channels: return "depthwise_channels";
    case Kernel::planes: return "depthwise_planes";
    case Kernel::wide: return "depthwise_wide";
    case Kernel::runs: return "depthwise_runs";
    case Kernel::direct: return "depthwise_direct";
  }
  return {};
}

}  // namespace dnnshim::convolution::depthwise
