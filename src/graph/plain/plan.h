#pragma once

#include <span>

#include "graph/engines/convolution_step.h"
#include "graph/lowered.h"
#include "graph/plain/steps.h"

// The plain engine runs any graph as a list of kernels, with its virtual tensors in the workspace.
namespace dnnshim::graph::plain {

struct ConvolutionStep {
  PlannedConvolution planned;
  std::array<Operand, convolution::kTensors> tensors;
  Operand workspace;

  // Valid only after bind().
  convolution::Operands operands() const;
};

using Step = std::variant<FusedStep, MatmulStep, GatherStep, ConvolutionStep>;

struct Plan {
  std::vector<Step> steps;
  std::vector<std::int64_t> buffer_offsets;
  std::int64_t workspace_bytes = 0;  // with room to align it
};

Plan make_plan(const Lowered& graph, const DeviceFacts& facts, bool allows_tf32);

// Fills in the step's addresses, and copies the scalars that were passed by value.
Step bind(Step step, const Lowered& graph, const Plan& plan, std::span<void* const> addresses,
          void* workspace);

template <class Visit>
void for_each_operand(Step& step, Visit visit) {
  const auto each = [&](auto& list) {
    for (Operand& operand : list) visit(operand);
  };
  if (auto* fused = std::get_if<FusedStep>(&step)) {
    each(fused->sources), visit(fused->seed), visit(fused->offset), visit(fused->output);
  } else if (auto* matmul = std::get_if<MatmulStep>(&step)) {
    each(matmul->sizes), visit(matmul->a), visit(matmul->b), visit(matmul->c);
  } else if (auto* gather = std::get_if<GatherStep>(&step)) {
    each(gather->inputs), visit(gather->output);
  } else if (auto* convolution = std::get_if<ConvolutionStep>(&step)) {
    each(convolution->tensors), visit(convolution->workspace);
  }
}

}  // namespace dnnshim::graph::plain
