#include "ops/layer_norm/launch.h"

#include "cuda/dispatch.cuh"
#include "ops/layer_norm/kernels.cuh"

namespace dnnshim::layer_norm {
namespace {

template <class T>
Status launch_as(const Arguments& arguments, const cuda::Queue& queue) {
  const Plan& plan = arguments.plan;
  const auto kernel = with_row_kernel<T>(
      arguments, [&]<auto kKernel>() { return cuda::entry<kKernel>(); });
  DNNSHIM_TRY(cuda::launch_with(kernel, {plan.blocks, plan.threads}, queue, arguments));
  if (!arguments.problem.is_backward) return {};
  return cuda::launch_with(
      cuda::entry<sum_kernel<T>>(),
      {.blocks = plan.sum_blocks, .threads = kSumWarps * kWarpThreads, .is_dependent = true}, queue,
      arguments);
}

}  // namespace

Status launch(const Arguments& arguments, const cuda::Queue& queue) {
  switch (arguments.problem.type) {
    case ElementType::f16: return launch_as<__half>(arguments, queue);
    case ElementType::bf16: return launch_as<__nv_bfloat16>(arguments, queue);
    default: return launch_as<float>(arguments, queue);
  }
}

}  // namespace dnnshim::layer_norm
