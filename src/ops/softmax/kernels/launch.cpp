#include "ops/softmax/launch.h"

#include <cstdint>
#include <limits>
#include <numbers>

#include "core/tensor_argument.h"
#include "cuda/available_room.h"
#include "cuda/error.h"
#include "ops/softmax/kernels/call.h"

namespace dnnshim::softmax {
namespace {

// A tensor small enough to print rounds x - max as cuDNN does, so that it shows the same digits.
bool rounds_like_cudnn(const Problem& problem, const Plan& plan) {
  return problem.algorithm != Algorithm::fast && plan.kernel == Kernel::register_rows &&
         plan.axis.count * plan.rows.count <= 32;
}

cuda::KernelEntry* kernel_for(const Problem& problem, const Plan& plan) {
  switch (problem.type) {
    case ElementType::f16: return find_f16_kernel(problem.direction, plan);
    case ElementType::bf16: return find_bf16_kernel(problem.direction, plan);
    case ElementType::f32: return find_f32_kernel(problem.direction, plan);
    case ElementType::f64: return find_f64_kernel(problem.direction, plan);
    case ElementType::int8: return find_int8_kernel(problem.direction, plan);
  }
  return nullptr;
}

template <class Real>
cudaError_t launch_computing_in(const Plan& plan, const Problem& problem, const Operands& operands,
                                const cuda::Device& device, cudaStream_t stream) {
  cuda::KernelEntry* kernel = kernel_for(problem, plan);
  if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;

  using Limits = std::numeric_limits<Real>;
  // The log of half the smallest subnormal number.
  constexpr auto kExpRoundsToZero =
      static_cast<Real>((Limits::min_exponent - Limits::digits - 1) * std::numbers::ln2);
  const bool fast = problem.algorithm == Algorithm::fast;
  KernelCall<Real> call{.output = operands.output,
                        .inputs = operands.inputs,
                        .alpha = static_cast<Real>(problem.alpha),
                        .beta = static_cast<Real>(problem.beta),
                        .highest_shift = fast ? 0 : Limits::infinity(),
                        .lowest_shift = fast ? kExpRoundsToZero : -Limits::infinity(),
                        .log = problem.algorithm == Algorithm::log,
                        .blends = problem.alpha != 1 || problem.beta != 0,
                        .subtract_first = rounds_like_cudnn(problem, plan)};
  std::array<void*, 2> arguments{&call, const_cast<Plan*>(&plan)};
  const cuda::LaunchShape shape{.blocks = plan.blocks,
                                .threads = plan.threads,
                                .shared_bytes = plan.shared_bytes,
                                .cluster_blocks = plan.cooperative ? 1 : plan.team_blocks.value(),
                                .cooperative = plan.cooperative};
  return cuda::launch(*kernel, shape, arguments.data(), device, stream);
}

cuda::Together together(const Plan& plan) {
  if (plan.team_blocks.value() <= 1) return cuda::Together::none;
  return plan.cooperative ? cuda::Together::grid : cuda::Together::cluster;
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
  DNNSHIM_TRY(require_aligned({operands.output, operands.inputs[0], operands.inputs[1]}, problem.type));
  const Geometry geometry = make_geometry(problem, addresses_of(operands));
  Plan plan = make_plan(geometry, device.facts);
  if (plan.blocks == 0) return not_supported("the tensor has more elements than one launch can cover");
  const cudaError_t error = cuda::launch_in_available_room(plan, geometry, device.facts, together, [&] {
    return launch_plan(plan, problem, operands, device, stream);
  });
  return cuda::launch_status(error);
}

}  // namespace dnnshim::softmax
