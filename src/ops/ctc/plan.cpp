#include "ops/ctc/plan.h"

#include "core/gpu_sizes.h"

namespace dnnshim::ctc {

Plan make_plan(const Problem& problem) {
  const int labels = problem.longest_alignable();
  const int states = 2 * labels + 1;
  const std::int64_t frontier_bytes = 2 * std::int64_t{sizeof(double)} * states;
  return {.labels = labels,
          .states = states,
          .frame_threads = power_of_two(ceil_div(std::max(problem.classes, states), kLeastBatch),
                                        kWarpThreads, kMostFrameThreads),
          .label_threads = power_of_two(ceil_div(labels + 1, 2), kWarpThreads, kMostFrameThreads),
          .state_threads = std::min(static_cast<int>(round_up(states, kWarpThreads)), kMostStateThreads),
          .shared_bytes = frontier_bytes <= kDefaultSharedBytes ? static_cast<int>(frontier_bytes) : 0};
}

Workspace carve(const Problem& problem, const Plan& plan, Arena& arena) {
  const std::int64_t batch = problem.batch;
  const std::int64_t rows = batch * problem.frames;
  return {.uploaded = arena.take<int>(problem.are_labels_on_host ? 2 * batch + problem.host_labels : 0),
          .sequences = arena.take<Sequence>(batch),
          .labels = arena.take<Label>(batch * plan.labels),
          .log_likelihoods = arena.take<double>(batch),
          .emissions = arena.take<double>(rows * (plan.labels + 1)),
          .alpha = arena.take<double>(rows * plan.states),
          .beta = arena.take<double>(rows * plan.states),
          .frontiers = arena.take<double>(plan.shared_bytes > 0 ? 0 : 4 * batch * plan.states)};
}

std::size_t workspace_bytes(const Problem& problem) {
  Arena arena;
  carve(problem, make_plan(problem), arena);
  return arena.bytes();
}

}  // namespace dnnshim::ctc
