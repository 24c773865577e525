#pragma once

#include <span>

#include "graph/plain/plan.h"

// Where a plan's buffers lie in the workspace.
namespace dnnshim::graph::plain {

inline constexpr std::int64_t kBufferAlignment = convolution::kWorkspaceAlignment;

// Each buffer takes the lowest place that is free from its first use to its last. Their slots follow those of
// the bindings.
void place_buffers(std::span<const std::int64_t> sizes, int bindings, Plan& plan);

// Fills in the step's addresses, and copies the scalars that were passed by value.
Step bind(Step step, const Lowered& graph, const Plan& plan, std::span<void* const> addresses,
          void* workspace);

}  // namespace dnnshim::graph::plain
