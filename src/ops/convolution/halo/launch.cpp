#include "ops/convolution/halo/launch.h"

#include "ops/convolution/implicit_gemm/launch_gather.h"
#include "ops/convolution/split_k.h"

namespace dnnshim::convolution::halo {
namespace {

template <class KernelPlan>
Status multiply([[maybe_unused]] const Problem& problem, [[maybe_unused]] const KernelPlan& plan,
                [[maybe_unused]] const auto&... rest) {
#ifdef DNNSHIM_HAS_WGMMA
  using enum ElementType;
  if (problem.type == f16) return launch_kernel<f16>(problem, plan, rest...);
  if (problem.type == bf16) return launch_kernel<bf16>(problem, plan, rest...);
  return launch_kernel<f32>(problem, plan, rest...);
#else
  return cuda::launch_status(cudaErrorInvalidDeviceFunction);
#endif
}

Status require_vectors(bool uses_tma, const void* input) {
  return uses_tma && !is_aligned(input) ? not_supported("an input is not aligned to ", kVectorBytes, " bytes")
                                        : Status{};
}

Status run(const Problem& problem, const FpropPlan& plan, const Operands& operands, void* workspace,
           const cuda::Queue& queue) {
  const bool gathers = plan.filter_form == FilterForm::gathered;
  DNNSHIM_TRY(
      require_vectors(plan.patch.uses_tma, operands.tensors[problem.output() == kResult ? kImage : kResult]));
  DNNSHIM_TRY(require_vectors(!gathers, operands.tensors[kFilter]));
  if (gathers)
    DNNSHIM_TRY(launch_gather(filter_gather(problem, operands.tensors[kFilter], workspace), queue));
  return multiply(problem, plan, operands, workspace, queue);
}

Status run(const Problem& problem, const WgradPlan& plan, const Operands& operands, void* workspace,
           const cuda::Queue& queue) {
  for (const int tensor : {kImage, kResult})
    DNNSHIM_TRY(require_vectors(plan.inputs.uses_tma(tensor) && !plan.inputs.gathers(tensor),
                                operands.tensors[tensor]));
  DNNSHIM_TRY(for_each_launch(
      problem, plan, operands, workspace, [&](const Gather& job) { return launch_gather(job, queue); },
      [&](const WgradPlan& own, const Operands& inputs) {
        return multiply(problem, own, inputs, workspace, queue);
      }));
  return reduce_split_k(problem, operands,
                        {workspace, plan.splits, problem.shape(kFilter).elements(), partial_strides(problem)},
                        queue);
}

}  // namespace

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  if (problem.output() != kFilter) DNNSHIM_TRY(require_prior_as_output(problem, operands));
  const std::optional<Plan> plan = make_plan(problem, queue.device.facts);
  return plan ? launch(form_of(problem), *plan, operands, workspace, queue) : not_supported("no patch fits");
}

Status launch(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace,
              const cuda::Queue& queue) {
  return std::visit([&](const auto& chosen) { return run(problem, chosen, operands, workspace, queue); },
                    plan);
}

}  // namespace dnnshim::convolution::halo

namespace dnnshim::convolution::halo_after_dense {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  return halo::launch(problem, operands, workspace, queue);
}

}  // namespace dnnshim::convolution::halo_after_dense
