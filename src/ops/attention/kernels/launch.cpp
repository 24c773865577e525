#include "ops/attention/kernels/launch.h"

#include "ops/attention/hopper/launch.h"

namespace dnnshim::attention {
namespace {

Status launch_step(const Arguments& arguments, [[maybe_unused]] bool prefers_wgmma,
                   const cuda::Queue& queue) {
  using enum ElementType;
  const bool is_f16 = arguments.problem.type == f16;
#ifdef DNNSHIM_HAS_WGMMA
  if (const auto planned =
          prefers_wgmma ? hopper::plan_launch(arguments, queue.device.facts) : std::nullopt) {
    const auto forward = is_f16 ? hopper::launch<f16, false> : hopper::launch<bf16, false>;
    const auto backward = is_f16 ? hopper::launch<f16, true> : hopper::launch<bf16, true>;
    return (arguments.problem.is_backward ? backward : forward)(arguments, *planned, queue);
  }
#endif
  const Step& step = arguments.step;
  const cuda::LaunchShape shape{.blocks = step.blocks,
                                .threads = kThreads,
                                .shared_bytes = step.shared_bytes,
                                .is_dependent = step.kernel == Kernel::merge};
  return cuda::launch_with(is_f16 ? find_kernel<f16>(step) : find_kernel<bf16>(step), shape, queue,
                           arguments);
}

}  // namespace

Status launch(const Problem& problem, const Plan& plan, void* workspace, const cuda::Queue& queue) {
#ifdef DNNSHIM_HAS_WGMMA
  const std::span<const Step> steps = hopper::steps_to_run(problem, plan, queue.device.facts);
#else
  const std::span<const Step> steps = plan.steps;
#endif
  for (const Step& step : steps)
    DNNSHIM_TRY(launch_step(Arguments(problem, step, workspace), plan.prefers_wgmma, queue));
  return {};
}

}  // namespace dnnshim::attention
