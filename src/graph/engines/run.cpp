#include <cstring>

#include "core/backend.h"
#include "graph/engines/executable.h"
#include "graph/interpreter.h"
#include "ops/batch_norm/launch.h"
#include "ops/convolution/run.h"

#if DNNSHIM_HAS_CUDA
#include "cuda/scratch.h"
#include "graph/plain/launch.h"
#include "graph/plain/workspace.h"
#include "ops/attention/kernels/launch.h"
#include "ops/layer_norm/launch.h"
#endif

namespace dnnshim::graph {
namespace {

// The stream may have less of a GPU than was planned for. A method that fits the same workspace then runs.
Status run_convolution(const PlannedConvolution& planned, const convolution::Operands& operands,
                       void* workspace, const Handle& handle) {
  convolution::Choice choice = planned.choice;
#if DNNSHIM_HAS_CUDA
  if (handle.has_gpu() && handle.device().facts != planned.facts)
    choice = convolution::choose(planned.problem, handle.device().facts, choice.workspace, choice.method);
  choice.may_borrow = planned.choice.may_borrow;
#endif
  return convolution::run(handle, choice, planned.problem, operands, workspace);
}

Status copy_on([[maybe_unused]] const Handle& handle, void* to, const void* from, std::size_t bytes) {
  if (to == from) return {};
#if DNNSHIM_HAS_CUDA
  if (handle.has_gpu())
    return cuda::launch_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle.stream));
#endif
  std::memmove(to, from, bytes);
  return {};
}

Status run_batch_norm(const BatchNorm& work, const Lowered& graph, std::span<void* const> addresses,
                      const Handle& handle) {
  for (std::int64_t sample = 0; sample < work.samples; ++sample) {
    const auto [problem, operands] = work.bind(graph, addresses, sample);
    if (operands.mean != nullptr) {
      const std::size_t bytes = problem.shape.dims[1] * sizeof(float);
      DNNSHIM_TRY(copy_on(handle, operands.mean, addresses[work.bindings.old_mean], bytes));
      DNNSHIM_TRY(copy_on(handle, operands.variance, addresses[work.bindings.old_variance], bytes));
    }
    DNNSHIM_TRY(run_on_backend(handle, problem, operands));
  }
  return {};
}

#if DNNSHIM_HAS_CUDA
Status run_step(const plain::ConvolutionStep& step, const Handle& handle) {
  return run_convolution(step.planned, step.operands(), step.workspace.data, handle);
}

Status run_step(const auto& step, const Handle& handle) {
  return plain::launch(step, {handle.device(), handle.stream});
}

Status run_plain(const plain::Plan& plan, const Lowered& graph, std::span<void* const> addresses,
                 void* workspace, const Handle& handle) {
  for (const plain::Step& step : plan.steps) {
    DNNSHIM_TRY(std::visit([&](const auto& bound) { return run_step(bound, handle); },
                           plain::bind(step, graph, plan, addresses, workspace)));
  }
  return {};
}

Status run_attention(const Executable::Attention& work, const Lowered& graph,
                     std::span<void* const> addresses, void* workspace, const Handle& handle) {
  // A plan may have been made without a card, or on another.
  if (!attention::can_run(work.plan, handle.device().facts))
    return {CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH,
            "the plan's attention kernels need a card of sm_80 or later"};
  DNNSHIM_TRY(
      run_plain(work.rest_plan, work.rest, work.addresses_of_rest(graph, addresses), workspace, handle));
  return attention::launch(work.fused.bind(graph, addresses), work.plan, workspace,
                           {handle.device(), handle.stream});
}
#endif

}  // namespace

Status run(const Executable& executable, const Lowered& graph, std::span<void* const> addresses,
           void* workspace, const Handle& handle) {
  if (const auto* work = std::get_if<Executable::Convolution>(&executable.work))
    return run_convolution(work->planned, work->fused.bind(addresses), workspace, handle);
  if (const auto* work = std::get_if<BatchNorm>(&executable.work))
    return run_batch_norm(*work, graph, addresses, handle);
#if DNNSHIM_HAS_CUDA
  if (handle.has_gpu()) {
    if (const auto* work = std::get_if<LayerNorm>(&executable.work))
      return layer_norm::launch(work->bind(graph, addresses, workspace), {handle.device(), handle.stream});
    if (const auto* work = std::get_if<Executable::Attention>(&executable.work))
      return run_attention(*work, graph, addresses, workspace, handle);
    const auto& plan = std::get<plain::Plan>(executable.work);
    if (plan.workspace_bytes <= executable.workspace_bytes)
      return run_plain(plan, graph, addresses, workspace, handle);
    const cuda::Scratch borrowed(plan.workspace_bytes, handle.device(), handle.stream);
    if (borrowed.data() == nullptr) return cuda::no_scratch("the intermediate tensors of engine 0");
    return run_plain(plan, graph, addresses, borrowed.data(), handle);
  }
#endif
  interpret(graph, addresses);
  return {};
}

}  // namespace dnnshim::graph
