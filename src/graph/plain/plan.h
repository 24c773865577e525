#pragma once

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

}  // namespace dnnshim::graph::plain
