#include "graph/plain/launch.h"

#include "cuda/dispatch.cuh"
#include "graph/plain/chain.cuh"
#include "graph/plain/fused.cuh"
#include "graph/plain/gather.cuh"
#include "graph/plain/matmul.cuh"

namespace dnnshim::graph::plain {
namespace {

// Each kernel loops over the blocks that its grid lacks.
template <auto kKernel, class Step>
Status launch_step(const Step& step, const cuda::Queue& queue) {
  constexpr std::int64_t kMostBlocks = 1 << 30;
  const auto blocks = static_cast<int>(std::min(step.blocks(), kMostBlocks));
  return cuda::launch_with(cuda::entry<kKernel>(), {blocks, kThreads}, queue, step);
}

}  // namespace

Status launch(const FusedStep& step, const cuda::Queue& queue) {
  if (const std::optional<Chain> chain = as_chain(step))
    return cuda::launch_with(cuda::entry<chain_kernel<>>(),
                             {chain->blocks(), Chain::kThreads, chain->shared_bytes()}, queue, *chain);
  return step.is_double ? launch_step<fused_kernel<double>>(step, queue)
                        : launch_step<fused_kernel<float>>(step, queue);
}

Status launch(const MatmulStep& step, const cuda::Queue& queue) {
  switch (step.factor_type) {
    case CUDNN_DATA_HALF: return launch_step<matmul_kernel<__half>>(step, queue);
    case CUDNN_DATA_BFLOAT16: return launch_step<matmul_kernel<__nv_bfloat16>>(step, queue);
    case CUDNN_DATA_FLOAT: return launch_step<matmul_kernel<float>>(step, queue);
    default: return launch_step<matmul_kernel<double>>(step, queue);
  }
}

Status launch(const GatherStep& step, const cuda::Queue& queue) {
  return launch_step<gather_kernel>(step, queue);
}

}  // namespace dnnshim::graph::plain
