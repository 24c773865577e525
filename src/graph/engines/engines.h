#pragma once

#include "graph/engines/executable.h"

// Our engines. Each takes a lowered graph or declines it, and none has knobs.
namespace dnnshim::graph {

// Clients store indices, so cuDNN's keep theirs and ours count from here.
inline constexpr std::int64_t kFirstEngine = 1000;

// One past the last index.
std::int64_t engine_count();

// Null if the engine declines. Index 0 is the best engine that multiplies f32 as f32, and takes every graph.
ExecutablePointer prepare(const Lowered& graph, const DeviceFacts& facts, std::int64_t index);

// Those that take the graph, the best first.
std::vector<ExecutablePointer> suggest(const Lowered& graph, const DeviceFacts& facts);

// The same for a graph that is a convolution, attention or a norm. For any other this is empty, and suggest()
// gives at most kPlainEngines.
std::vector<ExecutablePointer> suggest_fused(const Lowered& graph, const DeviceFacts& facts);
inline constexpr std::size_t kPlainEngines = 2;

}  // namespace dnnshim::graph
