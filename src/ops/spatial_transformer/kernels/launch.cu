#include "core/tensor_argument.h"
#include "cuda/available_room.h"
#include "cuda/dispatch.cuh"
#include "cuda/launch_over.h"
#include "ops/spatial_transformer/kernels/grid.cuh"
#include "ops/spatial_transformer/kernels/sampler.cuh"
#include "ops/spatial_transformer/launch.h"

namespace dnnshim::spatial_transformer {
namespace {

using cuda::Sweep;
using cuda::with_floating_type;

cuda::Together together(const SumsPlan& plan) {
  return plan.cluster_blocks > 1 ? cuda::Together::cluster : cuda::Together::none;
}

std::int64_t dense_elements(const ImageSize& size, const Steps& steps) {
  return steps == packed_steps(size) || steps == packed_steps(size, true) ? size.elements() : 0;
}

template <class T>
cuda::KernelEntry* find_sampler(const SamplerProblem& problem, const SamplerPlan& plan) {
  const auto is_near = [](const ImageSize& size, const Steps& steps) {
    return steps.offset({size.batch, size.channels, size.extent}) <= INT32_MAX;
  };
  if (!is_near(problem.input, problem.x) || !is_near(problem.output, problem.y) ||
      problem.output.elements() > INT32_MAX)
    return cuda::entry<sample<T, std::uint64_t, 4>>();
  const std::int64_t channels = ceil_div(problem.output.channels, plan.sharers);
  if (channels == 1) return cuda::entry<sample<T, unsigned, 1>>();
  return channels <= 3 ? cuda::entry<sample<T, unsigned, 3>>() : cuda::entry<sample<T, unsigned, 4>>();
}

Status prepare_gradient(const SamplerCall& call, const cuda::Queue& queue) {
  const SamplerProblem& problem = call.problem;
  if (problem.beta == 1) return {};
  // The driver fills memory faster than a kernel for any strides, but starts later.
  constexpr std::int64_t kFewestFilled = 1 << 20;
  if (problem.beta == 0 && call.dense_elements >= kFewestFilled) {
    const cudaError_t error =
        cudaMemsetAsync(call.operands.result, 0, call.dense_elements * size_of(problem.type), queue.stream);
    return cuda::to_status(error, CUDNN_STATUS_EXECUTION_FAILED_CUDART, "dx could not be cleared");
  }
  Sweep sweep{problem.input, has_channels_inside(problem.dx), kThreads};
  sweep.size.channels = static_cast<int>(ceil_div(sweep.size.channels, kChannelsScaled));
  auto* kernel =
      with_floating_type(problem.type, []<class T>(T) { return cuda::entry<scale_gradient<T>>(); });
  return cuda::launch_over(kernel, sweep, queue, call);
}

}  // namespace

Status run_on_gpu(const GridProblem& problem, const GridOperands& operands, const cuda::Device& device,
                  cudaStream_t stream) {
  DNNSHIM_TRY(require_aligned({operands.result, operands.source}, problem.type));
  const bool forward = problem.direction == Direction::forward;
  const auto grid = reinterpret_cast<std::uintptr_t>(forward ? operands.result : operands.source);
  GridCall call{problem,
                operands,
                1.0 / std::max(problem.width - 1, 1),
                1.0 / std::max(problem.height - 1, 1),
                grid % (2 * size_of(problem.type)) == 0,
                1};
  auto* kernel = with_floating_type(problem.type, [&]<class T>(T) {
    return forward ? cuda::entry<generate_grid<T>>() : cuda::entry<sum_theta_gradient<T>>();
  });
  if (!forward) {
    SumsPlan sums = make_plan(problem, device.facts);
    return cuda::launch_status(cuda::launch_in_available_room(sums, problem, device.facts, together, [&] {
      call.cluster_blocks = sums.cluster_blocks;
      return cuda::try_launch(kernel,
                              {problem.batch * sums.cluster_blocks, sums.threads, 0, sums.cluster_blocks},
                              {device, stream}, call);
    }));
  }
  const auto row_groups = static_cast<int>(ceil_div(problem.height, kRowsGenerated));
  return cuda::launch_over(kernel, {{problem.batch, 1, {1, row_groups, problem.width}}, false, kThreads},
                           {device, stream}, call);
}

Status run_on_gpu(const SamplerProblem& problem, const SamplerOperands& operands, const cuda::Device& device,
                  cudaStream_t stream) {
  DNNSHIM_TRY(require_aligned({operands.result, operands.x, operands.grid, operands.dy, operands.dgrid},
                              problem.type));
  const bool forward = problem.direction == Direction::forward;
  const SamplerPlan plan = make_plan(problem, device.facts);
  const SamplerCall call{.problem = problem,
                         .operands = operands,
                         .sharers = plan.sharers,
                         .teams = forward ? Teams() : plan.teams(),
                         .half_width = (problem.input.extent[2] - 1) / 2.0,
                         .half_height = (problem.input.extent[1] - 1) / 2.0,
                         .blend = {problem.alpha, problem.beta},
                         .grid_blend = {problem.grid_alpha, problem.grid_beta},
                         .dense_elements = dense_elements(problem.input, problem.dx)};
  const cuda::Queue queue{device, stream};
  Sweep sweep{problem.output, plan.channels_inside, kThreads};
  sweep.size.channels = forward ? plan.sharers : 1;
  if (!forward) {
    DNNSHIM_TRY(prepare_gradient(call, queue));
    sweep.sites_per_block = call.teams.count();
    sweep.shared_bytes = kThreads * 2 * sizeof(double);
  }
  auto* kernel = with_floating_type(problem.type, [&]<class T>(T) {
    return forward ? find_sampler<T>(problem, plan) : cuda::entry<spread_gradient<T>>();
  });
  return cuda::launch_over(kernel, sweep, queue, call);
}

}  // namespace dnnshim::spatial_transformer
