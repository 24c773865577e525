#include "ops/batch_norm/launch.h"

#include "cuda/available_room.h"
#include "cuda/error.h"
#include "ops/batch_norm/kernels/call.h"

namespace dnnshim::batch_norm {
namespace {

cuda::KernelEntry* kernel_for(const Problem& problem, const Plan& plan) {
  switch (problem.type) {
    case ElementType::f16: return find_f16_kernel(problem.pass, plan);
    case ElementType::bf16: return find_bf16_kernel(problem.pass, plan);
    case ElementType::f32: return find_f32_kernel(problem.pass, plan);
    case ElementType::f64: return find_f64_kernel(problem.pass, plan);
    default: return nullptr;
  }
}

template <class Real>
cudaError_t launch_computing_in(const Plan& plan, const Problem& problem, const Operands& operands,
                                const cuda::Device& device, cudaStream_t stream) {
  cuda::KernelEntry* kernel = kernel_for(problem, plan);
  if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;

  const auto count = static_cast<double>(plan.values.count);
  KernelCall<Real> call{.operands = operands,
                        .alpha = static_cast<Real>(problem.alpha),
                        .beta = static_cast<Real>(problem.beta),
                        .parameter_alpha = static_cast<Real>(problem.parameter_alpha),
                        .parameter_beta = static_cast<Real>(problem.parameter_beta),
                        .epsilon = static_cast<Real>(problem.epsilon),
                        .new_weight = static_cast<Real>(problem.average_factor),
                        .old_weight = static_cast<Real>(1 - problem.average_factor),
                        .inverse_count = static_cast<Real>(1 / count),
                        .unbiasing = static_cast<Real>(count > 1 ? count / (count - 1) : 1),
                        .activates = problem.fusion != Fusion::none,
                        .adds = problem.fusion == Fusion::add_relu};
  std::array<void*, 2> arguments{&call, const_cast<Plan*>(&plan)};
  const cuda::LaunchShape shape{
      .blocks = plan.blocks(),
      .threads = plan.threads,
      .shared_bytes = plan.shared.bytes,
      .cluster_blocks = plan.meeting == Meeting::cluster ? plan.team_blocks.value() : 1,
      .cooperative = plan.meeting == Meeting::grid};
  return cuda::launch(*kernel, shape, arguments.data(), device, stream);
}

cuda::Together together(const Plan& plan) {
  if (plan.meeting == Meeting::none) return cuda::Together::none;
  return plan.meeting == Meeting::grid ? cuda::Together::grid : cuda::Together::cluster;
}

}  // namespace

cudaError_t launch_plan(const Plan& plan, const Problem& problem, const Operands& operands,
                        const cuda::Device& device, cudaStream_t stream) {
  return problem.type == ElementType::f64
             ? launch_computing_in<double>(plan, problem, operands, device, stream)
             : launch_computing_in<float>(plan, problem, operands, device, stream);
}

Status run_on_gpu(const Problem& problem, const Operands& operands, const cuda::Device& device,
                  cudaStream_t stream) {
  const std::optional<Geometry> geometry = make_geometry(problem, operands);
  if (!geometry) return not_supported("the strides leave more than ", Axes::kMost, " separate dimensions");
  Plan plan = make_plan(*geometry, device.facts);
  if (plan.blocks() == 0) return not_supported("the tensor has more elements than one launch can cover");
  const cudaError_t error = cuda::launch_in_available_room(plan, *geometry, device.facts, together, [&] {
    return launch_plan(plan, problem, operands, device, stream);
  });
  return cuda::launch_status(error);
}

}  // namespace dnnshim::batch_norm
