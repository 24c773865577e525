#pragma once

#include <memory>

#include "core/handle.h"
#include "graph/engine.h"
#include "graph/engines/attention/fused_attention.h"
#include "graph/engines/fused_convolution.h"
#include "graph/engines/norms.h"
#include "graph/plain/plan.h"
#include "ops/attention/plan.h"

namespace dnnshim::graph {

// A graph as one engine will run it. It never changes, so threads may share it.
struct Executable {
  struct Convolution {
    FusedConvolution fused;
    PlannedConvolution planned;
  };

  struct Attention {
    FusedAttention fused;
    attention::Plan plan;
    Lowered rest;  // the graph of its other outputs
    plain::Plan rest_plan;

    std::vector<void*> addresses_of_rest(const Lowered& graph, std::span<void* const> addresses) const;
  };

  Engine engine;
  std::int64_t workspace_bytes = 0;
  std::variant<Convolution, Attention, LayerNorm, BatchNorm, plain::Plan> work;

  // Whether its kernels are made for this kind of graph, and so may beat cuDNN's.
  bool is_tuned() const;

  // Whether they were measured to, on this class of problem.
  bool beats_cudnn(const DeviceFacts& facts) const;
};

using ExecutablePointer = std::shared_ptr<const Executable>;

// In run.cpp. Takes the address of each binding.
Status run(const Executable& executable, const Lowered& graph, std::span<void* const> addresses,
           void* workspace, const Handle& handle);

}  // namespace dnnshim::graph
