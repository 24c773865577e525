#include "emulated_engine.h"

#include <algorithm>

#include "graph/plain/workspace.h"
#include "kernels/convolution/emulated_integer.h"
#include "ops/convolution/cpu.h"
// Each group of includes must follow the one before.
#include "emulator/cuda.h"

#include "graph/plain/chain.cuh"
#include "graph/plain/fused.cuh"
#include "graph/plain/gather.cuh"
#include "graph/plain/matmul.cuh"
#include "ops/layer_norm/kernels.cuh"

namespace dnnshim::test {
namespace {

using namespace graph::plain;

// Few enough that the kernels must loop over their blocks.
template <class Arguments>
void launch(void (*kernel)(Arguments), const Arguments& step, bool is_reversed) {
  const auto blocks = static_cast<int>(std::min<std::int64_t>(step.blocks(), 2));
  emulator::run_grid({blocks, kThreads, 0, is_reversed}, [&] { kernel(step); });
}

void run_step(const FusedStep& step, bool is_reversed) {
  if (const std::optional<Chain> chain = as_chain(step))
    return emulator::run_grid({chain->blocks(), Chain::kThreads, chain->shared_bytes(), is_reversed},
                              [&] { chain_kernel(*chain); });
  launch(step.is_double ? fused_kernel<double> : fused_kernel<float>, step, is_reversed);
}
void run_step(const GatherStep& step, bool is_reversed) { launch(gather_kernel, step, is_reversed); }
void run_step(const ConvolutionStep& step, bool is_reversed) {
  if (step.planned.problem.type == ElementType::int8)
    return run_emulated_int8(step.planned.problem, step.operands(), is_reversed);
  convolution::run_on_cpu(step.planned.problem, step.operands());
}

void run_step(const MatmulStep& step, bool is_reversed) {
  switch (step.factor_type) {
    case CUDNN_DATA_HALF: return launch(matmul_kernel<Half>, step, is_reversed);
    case CUDNN_DATA_BFLOAT16: return launch(matmul_kernel<BFloat16>, step, is_reversed);
    case CUDNN_DATA_FLOAT: return launch(matmul_kernel<float>, step, is_reversed);
    default: return launch(matmul_kernel<double>, step, is_reversed);
  }
}

template <class T>
void run_layer_norm(const layer_norm::Arguments& arguments, bool is_reversed) {
  const layer_norm::Plan& plan = arguments.plan;
  const auto kernel = layer_norm::with_row_kernel<T>(
      arguments, []<auto kKernel>() { return kKernel; });
  emulator::run_grid({plan.blocks, plan.threads, 0, is_reversed}, [&] { kernel(arguments); });
  if (!arguments.problem.is_backward) return;
  emulator::run_grid({plan.sum_blocks, layer_norm::kSumWarps * kWarpThreads, 0, is_reversed},
                     [&] { layer_norm::sum_kernel<T>(arguments); });
}

}  // namespace

void run_emulated(const graph::Lowered& graph, const graph::LayerNorm& work, std::span<void* const> addresses,
                  bool is_reversed) {
  std::vector<std::byte> workspace(work.plan.workspace_bytes + 1, std::byte{0xff});
  const layer_norm::Arguments arguments = work.bind(graph, addresses, workspace.data() + 1);
  switch (work.problem.type) {
    case ElementType::f16: return run_layer_norm<Half>(arguments, is_reversed);
    case ElementType::bf16: return run_layer_norm<BFloat16>(arguments, is_reversed);
    default: return run_layer_norm<float>(arguments, is_reversed);
  }
}

void run_emulated(const graph::Lowered& graph, const Plan& plan, std::span<void* const> addresses,
                  bool is_reversed) {
  // Misaligned, full of NaN, and with nothing behind it that a sanitizer would let pass.
  std::vector<std::byte> workspace(plan.workspace_bytes + 1, std::byte{0xff});
  for (const Step& step : plan.steps)
    std::visit([&](const auto& bound) { run_step(bound, is_reversed); },
               graph::plain::bind(step, graph, plan, addresses, workspace.data() + 1));
}

}  // namespace dnnshim::test
