#include <algorithm>

#include "ops/convolution/dense/plan.h"
#include "ops/convolution/dense/tiling.h"

namespace dnnshim::convolution::dense_split {
namespace {

constexpr std::int64_t kMostPartialsBytes = std::int64_t{32} << 20;

std::int64_t split_bytes(const Problem& problem) {
  return problem.shape(problem.output()).elements() * std::int64_t{sizeof(float)};
}

bool has_small_output(const Problem& problem) {
  return problem.output() != kFilter && 2 * split_bytes(problem) <= kMostPartialsBytes;
}

// The launch's sizes. A strided data gradient has one for each phase, and the first stands for all.
dense::Gemm outline(const Problem& problem, const dense::Plan& plan) {
  dense::Gemm gemm{.type = problem.type,
                   .images = plan.chunk_images,
                   .channels = padded_width(problem, other_than(problem.output())),
                   .filters = group_width(problem, problem.output()),
                   .axes = plan.axes,
                   .batches = static_cast<int>(problem.groups)};
  if (problem.direction == Direction::backward_data) {
    for (GemmAxis& axis : gemm.axes) axis = phase_of(axis, 0).axis;
  }
  return gemm;
}

}  // namespace

bool can_split(const Problem& problem, const dense::Plan& plan) {
  return has_small_output(problem) && plan.inner == dense::InnerDim::channels &&
         plan.chunk_images == problem.batch &&
         plan.chunk_rows == length_of(plan.axes[plan.cut_axis], dense::cut_tensor(problem));
}

dense::Plan with_splits(const Problem& problem, dense::Plan plan, int k_splits) {
  plan.k_splits = k_splits;
  plan.adds_partials = true;
  plan.gathers[problem.output()] = false;
  // The partials take the place of a gathered output.
  const int output = problem.output();
  const std::size_t replaced =
      (output + 1 < kTensors ? plan.places[output + 1] : plan.workspace) - plan.places[output];
  const std::size_t partials = round_up(k_splits * split_bytes(problem), kWorkspaceAlignment);
  for (int later = output + 1; later < kTensors; ++later) plan.places[later] += partials - replaced;
  plan.workspace += partials - replaced;
  return plan;
}

std::optional<dense::Plan> make_plan(const Problem& problem, const DeviceFacts& facts) {
  const std::optional<dense::Plan> plan = dense::make_plan(problem, facts);
  if (!plan || !can_split(problem, *plan)) return std::nullopt;
  const dense::Gemm gemm = outline(problem, *plan);
  // Ampere's mainloop divides only the channels.
  const std::int64_t channel_steps =
      ceil_div(gemm.channels * size_of(problem.type), dense::k_step_bytes(dense::Mainloop::ampere));
  // Two blocks on each SM hide each other's latency, and more gain nothing.
  const std::int64_t tiles = dense::grid_of(gemm, dense::choose_tile(gemm, facts)).tiles() * gemm.batches;
  const auto most =
      static_cast<int>(std::min({channel_steps, kMostPartialsBytes / split_bytes(problem),
                                 std::max<std::int64_t>(2 * facts.multiprocessors / tiles, 1)}));
  const int k_splits = dense::choose_k_splits(gemm, most, false, facts);
  return k_splits > 1 ? std::optional(with_splits(problem, *plan, k_splits)) : std::nullopt;
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  if (facts.tensor_cores != TensorCores::ampere || problem.output() == kFilter) return std::nullopt;
  const Problem form = dense::form_of(problem, facts);
  if (!has_small_output(form) || !dense::demand(problem, facts)) return std::nullopt;
  const std::optional<dense::Plan> plan = make_plan(form, facts);
  return plan && plan->workspace + kWorkspaceAlignment <= kMostWorkspace ? Demand(plan->workspace)
                                                                         : std::nullopt;
}

}  // namespace dnnshim::convolution::dense_split
