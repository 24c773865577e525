#include <bit>

#include "ops/convolution/depthwise/plan_parts.h"

namespace dnnshim::convolution::depthwise {
namespace {

constexpr int kRunBlocksPerMultiprocessor = 8;

// Lanes take neighbours along the width, so runs go down the height where that saves as many loads.
std::optional<int> axis_of_runs(const Problem& problem) {
  const bool is_spread = problem.direction == Direction::backward_data &&
                         std::ranges::any_of(problem.axes, [](const Axis& axis) { return axis.stride > 1; });
  if (is_spread || problem.filters != problem.channels) return std::nullopt;
  for (const int from_last : {2, 1, 3}) {
    const int a = problem.axis_count - from_last;
    if (a >= 0 && problem.axes[a].window > 1 && problem.axes[a].stride == 1) return a;
  }
  return std::nullopt;
}

bool has_vectors_along(const Problem& problem, int tensor, int dimension) {
  const Shape shape = problem.shape(tensor);
  for (int d = 0; d < shape.rank; ++d) {
    const std::int64_t stride = problem.strides[tensor][d];
    if (d == dimension ? stride != 1 : shape.dims[d] > 1 && stride % Runs::kVector != 0) return false;
  }
  return shape.dims[dimension] % Runs::kVector == 0;
}

// A wide dilation leaves a run few positions, as in DeepLab's ASPP. A thread's time barely falls with them,
// so the direct kernel is quicker, unless channels come in vectors or this is wgrad.
bool are_too_short(const DirectAxis& axis) {
  constexpr int kLeastTermsPerRun = 9;
  return axis.step > 1 && std::int64_t{axis.target.value()} * axis.window.value() <
                              std::int64_t{kLeastTermsPerRun} * axis.step;
}

// The one that leaves the least work, counting its loads and the zeros that pad the last round.
int round_for(int window, int width, bool in_vectors) {
  const auto work = [&](int round) {
    return Runs::is_compiled(width, round) && (!in_vectors || round % Runs::kVector == 0)
               ? ceil_div(window, round) * (round * Runs::kLength + 4 * (round + Runs::kLength))
               : kIndexLimit;
  };
  return std::ranges::min(Runs::kRounds, {}, work);
}

void partition(Plan& plan, const Problem& problem, const DeviceFacts& facts) {
  Runs& runs = plan.runs;
  const auto vectors = static_cast<int>(problem.channels / plan.width);
  const int lanes = problem.strides[target_of(problem)][1] == 1 ? power_of_two(vectors, 1, kWarpThreads) : 1;
  const int group_size = lanes > 1 ? Runs::kThreads / lanes : power_of_two(runs.items, 1, Runs::kThreads);
  runs.thread_groups = ThreadGroups(Runs::kThreads, group_size, lanes == 1);
  runs.slabs = FastDivmod(static_cast<int>(ceil_div(vectors, runs.thread_groups.count())));
  const std::int64_t chunks = ceil_div(runs.items, group_size);
  const int sums = runs.round * plan.width * static_cast<int>(sizeof(float));
  plan.threads = Runs::kThreads;
  if (!is_wgrad(problem)) {
    plan.blocks = static_cast<int>(chunks * runs.slabs.value());
    plan.shared_bytes = runs.thread_groups.count() * runs.segments * sums;
    return;
  }
  runs.segment_batches = FastDivmod(static_cast<int>(ceil_div(runs.segments, Runs::kSegments)));
  const int blocks = runs.slabs.value() * runs.segment_batches.value();
  const std::int64_t wanted =
      ceil_div(std::int64_t{facts.multiprocessors} * kRunBlocksPerMultiprocessor, blocks);
  plan.k_splits = runs.k_splits = static_cast<int>(std::min(wanted, chunks));
  plan.blocks = blocks * plan.k_splits;
  plan.shared_bytes = Runs::kThreads * sums;
}

}  // namespace

std::optional<Plan> plan_runs(const Problem& problem, const DeviceFacts& facts) {
  constexpr int kMostTaps = 4096;
  const std::optional<int> along = axis_of_runs(problem);
  if (!along || taps_of(problem) > kMostTaps || problem.axes[*along].dilation > kMostTaps)
    return std::nullopt;
  Plan plan;
  plan.kernel = Kernel::runs;
  plan.width =
      has_vectors_along(problem, kImage, 1) && has_vectors_along(problem, kResult, 1) ? Runs::kVector : 1;
  Runs& runs = plan.runs;
  std::int64_t items = problem.batch;
  for (int a = problem.axis_count - 1, others = 0, tap_step = 1; a >= 0;
       tap_step *= static_cast<int>(problem.axes[a--].window)) {
    const int place = a == *along ? Runs::kAlong : others++;
    runs.axes[place] = axis_of(problem, a);
    runs.tap_axes[place] = kMaxAxes - problem.axis_count + a;
    runs.tap_steps[place] = tap_step;
    if (place != Runs::kAlong) items *= runs.axes[place].target.value();
  }
  const DirectAxis& axis = runs.axes[Runs::kAlong];
  if (plan.width == 1 && !is_wgrad(problem) && are_too_short(axis)) return std::nullopt;
  runs.dilation = FastDivmod(axis.step);
  runs.count = FastDivmod(
      static_cast<int>(axis.step * ceil_div(ceil_div(axis.target.value(), axis.step), Runs::kLength)));
  runs.are_inside = *along == problem.axis_count - 1;
  if (static_cast<double>(items) * runs.count.value() * static_cast<double>(problem.channels) >= kIndexLimit)
    return std::nullopt;
  runs.items = static_cast<int>(items * runs.count.value());
  const Strides& source = problem.strides[source_of(problem)];
  const Strides& target = problem.strides[target_of(problem)];
  runs.source_strides = {source[0], source[1]};
  runs.target_strides = {target[0], target[1]};
  runs.channels = static_cast<int>(problem.channels);
  runs.taps = static_cast<int>(taps_of(problem));
  const bool is_contiguous = plan.width == 1 && axis.step == 1;
  runs.source_in_vectors = is_contiguous && has_vectors_along(problem, source_of(problem), 2 + *along);
  runs.target_in_vectors = is_contiguous && has_vectors_along(problem, target_of(problem), 2 + *along);
  runs.lead = runs.source_in_vectors ? axis.origin & (Runs::kVector - 1) : 0;
  runs.round = round_for(runs.lead + axis.window.value(), plan.width, runs.source_in_vectors);
  runs.rounds = FastDivmod(static_cast<int>(ceil_div(runs.lead + axis.window.value(), runs.round)));
  runs.segments = runs.taps / axis.window.value() * runs.rounds.value();
  partition(plan, problem, facts);
  return plan.shared_bytes <= kDefaultSharedBytes ? std::optional(plan) : std::nullopt;
}

}  // namespace dnnshim::convolution::depthwise
