#include "kernels/convolution/emulated_runs.h"

#include "core/tensor_view.h"
#include "kernels/convolution/dense_host.h"
// Each group of includes must follow the one before.
#include "emulator/cuda.h"

#include "ops/convolution/depthwise/kernels/runs.cuh"

namespace dnnshim::test {

void run_emulated(const convolution::Problem& problem, const convolution::depthwise::Plan& plan,
                  const convolution::Operands& operands, bool is_reversed) {
  using namespace convolution::depthwise;
  std::vector<float> workspace(workspace_bytes(problem, plan) / sizeof(float), NAN);
  const Call call = call_of(plan, problem, operands, workspace.data());
  const auto run = [&]<auto kKernel>() {
    emulator::run_grid({plan.blocks, plan.threads, plan.shared_bytes, is_reversed},
                       [&] { kKernel(call, plan.runs); });
  };
  if (problem.type == ElementType::f16) with_runs_kernel<Half>(plan, is_wgrad(problem), run);
  if (problem.type == ElementType::f32) with_runs_kernel<float>(plan, is_wgrad(problem), run);
  if (!is_wgrad(problem)) return;
  const Shape filter = problem.shape(convolution::kFilter);
  (void)HostExecutor(problem, plan.k_splits, operands)
      .add_partials(workspace.data(), filter.elements(), packed_strides(filter));
}

}  // namespace dnnshim::test
