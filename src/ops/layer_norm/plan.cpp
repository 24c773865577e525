#include "ops/layer_norm/plan.h"

#include "core/gpu_sizes.h"
#include "core/integer_math.h"

namespace dnnshim::layer_norm {
namespace {

constexpr int kThreadsForNarrowRows = 128;
constexpr std::int64_t kMostBlocks = 1 << 30;

// Each group writes a row's width of sums twice over, so it should have several rows to show for it.
constexpr int kFewestRowsPerGroup = 4;

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts) {
  const bool is_wide = problem.width > kMostThreads * kChunk * kFewestBackwardChunks;
  Plan plan{!problem.is_backward ? kForwardChunks : is_wide ? kMostBackwardChunks : kFewestBackwardChunks};
  const std::int64_t needed = ceil_div(problem.width, kChunk * plan.chunks);
  if (needed > kMostThreads) return std::nullopt;
  plan.row_threads = needed <= kWarpThreads ? power_of_two(needed, 1, kWarpThreads)
                                            : static_cast<int>(round_up(needed, kWarpThreads));
  plan.threads = needed <= kWarpThreads ? kThreadsForNarrowRows : plan.row_threads;
  const std::int64_t blocks = ceil_div(problem.rows, plan.threads / plan.row_threads);
  if (!problem.is_backward) {
    plan.blocks = static_cast<int>(std::min(blocks, kMostBlocks));
    return plan;
  }
  // A multiprocessor has registers for kMostThreads of this kernel.
  plan.blocks = static_cast<int>(std::min<std::int64_t>(
      ceil_div(blocks, kFewestRowsPerGroup), facts.multiprocessors * (kMostThreads / plan.threads)));
  plan.sum_blocks = static_cast<int>(ceil_div(2 * problem.width, kWarpThreads));
  plan.workspace_bytes = plan.groups() * 2 * problem.width * std::int64_t{sizeof(float)} + kVectorBytes;
  return plan;
}

Arguments::Arguments(const Problem& given, const Operands& bound, const Plan& planned, void* workspace)
    : problem(given),
      operands(bound),
      plan(planned),
      partials(std::bit_cast<float*>(round_up(std::bit_cast<std::int64_t>(workspace), kVectorBytes))),
      has_vectors(given.width % kChunk == 0 && is_aligned(bound.x) && is_aligned(bound.dy) &&
                  is_aligned(bound.result) && is_aligned(bound.scale) && is_aligned(bound.bias)) {}

}  // namespace dnnshim::layer_norm
