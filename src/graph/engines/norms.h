#pragma once

#include <optional>
#include <span>

#include "graph/lowered.h"
#include "ops/batch_norm/problem.h"
#include "ops/layer_norm/plan.h"

// Graphs that are one norm, in a layout that has kernels of its own.
namespace dnnshim::graph {

// -1 where the graph has no such tensor.
struct NormBindings {
  int x = -1, dy = -1, result = -1;
  int scale = -1, bias = -1, dscale = -1, dbias = -1;
  int mean = -1, inverse_deviation = -1;
  int epsilon = -1, average_factor = -1;
  int old_mean = -1, old_variance = -1, new_mean = -1, new_variance = -1;
};

struct LayerNorm {
  layer_norm::Problem problem;
  layer_norm::Plan plan;
  NormBindings bindings;

  layer_norm::Arguments bind(const Lowered& graph, std::span<void* const> addresses, void* workspace) const;
};

// Instance norm is a batch norm of each sample in turn.
struct BatchNorm {
  batch_norm::Problem problem;
  NormBindings bindings;
  std::int64_t samples = 1;

  // The kernels update the running statistics in place, so the old ones must first be copied to the new.
  std::pair<batch_norm::Problem, batch_norm::Operands> bind(const Lowered& graph,
                                                            std::span<void* const> addresses,
                                                            std::int64_t sample) const;
};

std::optional<LayerNorm> match_layer_norm(const Lowered& graph, const DeviceFacts& facts);
std::optional<BatchNorm> match_batch_norm(const Lowered& graph);

}  // namespace dnnshim::graph
