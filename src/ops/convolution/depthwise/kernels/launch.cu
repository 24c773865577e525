#include "ops/convolution/depthwise/kernels/call.cuh"
#include "ops/convolution/depthwise/kernels/find.h"
#include "ops/convolution/depthwise/launch.h"
#include "ops/convolution/depthwise/plan_parts.h"
#include "ops/convolution/split_k.h"

namespace dnnshim::convolution::depthwise {
namespace {

bool are_aligned(const Operands& operands, int bytes) {
  return is_aligned(operands.tensors[kImage], bytes) && is_aligned(operands.tensors[kResult], bytes);
}

// The other kernels address the prior as they do the target, and access `width` elements at once.
bool suits(const Plan& plan, const Problem& problem, const Operands& operands) {
  if (plan.kernel == Kernel::wide || plan.kernel == Kernel::direct) return true;
  const int bytes = plan.width * size_of(problem.type);
  if (!are_aligned(operands, bytes)) return false;
  if (is_wgrad(problem) || problem.beta == 0) return true;
  return is_laid_out_as_output(problem, operands.prior) && is_aligned(operands.prior.data, bytes);
}

Status launch_kernel(const Plan& plan, ElementType type, bool wgrad, const Call& call,
                     const cuda::Queue& queue) {
  const cuda::LaunchShape shape{plan.blocks, plan.threads, plan.shared_bytes};
  switch (plan.kernel) {
    case Kernel::channels:
      return launch_with(find_channels_kernel(type, plan.stencil, wgrad), shape, queue, call, plan.slide,
                         plan.channels);
    case Kernel::planes:
      return launch_with(find_planes_kernel(type, plan.stencil, wgrad), shape, queue, call, plan.slide,
                         plan.planes);
    case Kernel::wide: return launch_with(find_wide_kernel(type, wgrad), shape, queue, call, plan.wide);
    case Kernel::runs: return launch_with(find_runs_kernel(type, plan, wgrad), shape, queue, call, plan.runs);
    case Kernel::direct: break;
  }
  return launch_with(find_direct_kernel(type, wgrad), shape, queue, call, plan.direct);
}

Status launch_plan(const Plan& plan, const Problem& problem, const Operands& operands, void* workspace,
                   const cuda::Queue& queue) {
  DNNSHIM_TRY(launch_kernel(plan, problem.type, is_wgrad(problem),
                            call_of(plan, problem, operands, workspace), queue));
  if (!is_wgrad(problem)) return {};
  SplitKPartials partials{.sums = workspace, .k_splits = plan.k_splits, .split_stride = 1};
  const Shape shape = problem.shape(kFilter);
  for (int d = shape.rank - 1; d >= 0; --d) {
    partials.strides[d] = partials.split_stride;
    partials.split_stride *= shape.dims[d];
  }
  return reduce_split_k(problem, operands, partials, queue);
}

}  // namespace

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  std::optional<Plan> plan = make_plan(problem, queue.device.facts);
  if (plan && !suits(*plan, problem, operands)) plan = make_plan(problem, queue.device.facts, false);
  if (!plan) return not_supported("no depthwise kernel takes these tensors");
  plan->channels.in_vectors &= are_aligned(operands, kVectorBytes);
  if (!are_aligned(operands, Runs::kVector * size_of(problem.type)))
    plan->runs.source_in_vectors = plan->runs.target_in_vectors = false;
  return launch_plan(*plan, problem, operands, workspace, queue);
}

}  // namespace dnnshim::convolution::depthwise
