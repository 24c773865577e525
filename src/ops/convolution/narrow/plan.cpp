#include "ops/convolution/narrow/plan.h"

#include "ops/convolution/narrow/fprop.h"
#include "ops/convolution/narrow/wgrad.h"

namespace dnnshim::convolution::narrow {
namespace {

constexpr int kMostFirstChannels = 4;
constexpr int kMostFirstFilters = 512;
constexpr int kMostGroupChannels = 32;
constexpr int kMostWindow = 16;
constexpr int kFewestHaloPositions = 32'768;
constexpr int kSmallestHaloPlane = 1024;

// These keep the plans' arithmetic within an int, for tiles that overhang too.
constexpr int kMostHalo = 64;
constexpr std::int64_t kMostImageSpan = std::int64_t{1} << 30;
constexpr std::int64_t kMostFilterElements = std::int64_t{1} << 22;

bool is_narrow(const Problem& problem) {
  const std::int64_t channels = problem.channels / problem.groups;
  const std::int64_t filters = problem.filters / problem.groups;
  if (channels == 1 && (problem.groups > 1 || filters == 1)) return false;
  if (problem.groups == 1 && channels <= kMostFirstChannels) return filters <= kMostFirstFilters;
  return channels <= kMostGroupChannels && filters <= kMostGroupChannels;
}

// Hopper's halo method loads these by TMA, and takes about two thirds of the time: long sequences in NHWC,
// and 1x1 windows on large planes.
bool is_left_to_halo(const Problem& problem, const DeviceFacts& facts) {
  const Axis& rows = problem.axes[0];
  const Axis& columns = problem.axes[1];
  if (!kHasCutlass || facts.tensor_cores != TensorCores::hopper || problem.output() == kFilter ||
      size_of(problem.type) != 2 || problem.channels != kMostGroupChannels * problem.groups)
    return false;
  constexpr int kVector = kVectorBytes / 2;
  if (problem.strides[kImage][1] == 1) {
    return rows.size == 1 && columns.window > 1 && columns.stride <= 2 &&
           problem.filters / problem.groups % kVector == 0 &&
           problem.batch * columns.size >= kFewestHaloPositions;
  }
  const std::int64_t plane = rows.size * columns.size;
  return problem.filters == problem.channels &&
         rows.window * columns.window * rows.stride * columns.stride == 1 &&
         rows.pad_before + columns.pad_before == 0 && plane % kVector == 0 && plane >= kSmallestHaloPlane;
}

bool is_small(const Axis& axis) {
  return axis.window <= kMostWindow && axis.stride <= kMostStride && axis.dilation <= kMostHalo &&
         (axis.window - 1) * axis.dilation <= kMostHalo && axis.pad_before >= 0 &&
         axis.pad_before <= kMostHalo;
}

}  // namespace

bool fits_int(const Shape& shape, const Strides& strides) {
  std::int64_t span = 0;
  for (int d = 1; d < shape.rank; ++d) {
    if (shape.dims[d] == 1) continue;
    if (strides[d] < 0 || strides[d] > kMostImageSpan || shape.dims[d] > kMostImageSpan) return false;
    span += (shape.dims[d] - 1) * strides[d];
  }
  return span <= kMostImageSpan;
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  if (!allows_tensor_cores(problem, facts) || problem.axis_count != 2 || !is_narrow(problem) ||
      is_left_to_halo(problem, facts) || !is_small(problem.axes[0]) || !is_small(problem.axes[1]) ||
      problem.shape(kFilter).elements() > kMostFilterElements) {
    return std::nullopt;
  }
  for (int tensor = 0; tensor < kTensors; ++tensor) {
    const Shape shape = problem.shape(tensor);
    if (shape.elements() == 0 || !fits_int(shape, problem.strides[tensor])) return std::nullopt;
  }
  const auto workspace_of = [](const auto& plan) -> Demand {
    if (!plan || plan->demand > kMostWorkspace) return std::nullopt;
    return plan->demand;
  };
  return problem.direction == Direction::backward_filter ? workspace_of(plan_wgrad(problem, facts))
                                                         : workspace_of(plan_fprop(problem, facts));
}

}  // namespace dnnshim::convolution::narrow
