#include <climits>

#include "cuda/dispatch.cuh"
#include "ops/convolution/general/kernel.cuh"
#include "ops/convolution/general/launch.h"
#include "ops/convolution/split_k.h"

namespace dnnshim::convolution::general {
namespace {

Call call_of(const Plan& plan, const Problem& problem, const Operands& operands) {
  return {.plan = plan,
          .gathered = operands.tensors[plan.gemm.gathered_tensor],
          .plain = operands.tensors[plan.gemm.plain_tensor],
          .output = operands.output,
          .output_view = output_view(problem, problem.strides[problem.output()]),
          .prior_view = output_view(problem, operands.prior.strides),
          .epilogue = {problem, operands}};
}

Status launch_tiles(ElementType type, Call call, const cuda::Queue& queue) {
  int shared_bytes = 0;
  cuda::KernelEntry* kernel = cuda::with_floating_type(type, [&]<class T>(T) {
    return cuda::with_constant<kTileColumns>(call.plan.tile_columns, [&]<class Columns>(Columns) {
      shared_bytes = sizeof(typename BlockGemm<T, Columns::value>::Shared);
      return cuda::entry<implicit_gemm<T, Columns::value>>();
    });
  });
  for (const std::int64_t blocks = call.plan.blocks(); call.first_block < blocks;
       call.first_block += INT_MAX) {
    const auto now = static_cast<int>(std::min<std::int64_t>(blocks - call.first_block, INT_MAX));
    DNNSHIM_TRY(cuda::launch_with(kernel, {now, kThreads, shared_bytes}, queue, call));
  }
  return {};
}

}  // namespace

Status launch(const Problem& problem, const Operands& operands, void*, const cuda::Queue& queue) {
  return launch_tiles(problem.type, call_of(make_plan(problem), problem, operands), queue);
}

}  // namespace dnnshim::convolution::general

namespace dnnshim::convolution::general_split {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  Problem unflipped = problem;
  if (problem.output() == kFilter) {
    unflipped.flips_filter = false;
  } else {
    DNNSHIM_TRY(require_prior_as_output(problem, operands));
  }
  general::Call call = general::call_of(make_plan(unflipped, queue.device.facts), unflipped, operands);
  const SplitKPartials partials{workspace, call.plan.k_splits, problem.shape(problem.output()).elements(),
                                split_strides(problem, call.plan)};
  call.output = workspace;
  call.output_view = general::output_view(problem, partials.strides);
  call.split_stride = partials.split_stride;
  DNNSHIM_TRY(general::launch_tiles(problem.type, call, queue));
  return reduce_split_k(problem, operands, partials, queue);
}

}  // namespace dnnshim::convolution::general_split
