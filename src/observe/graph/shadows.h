#pragma once

#include <cudnn.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "observe/call.h"
#include "observe/graph/description.h"
#include "observe/graph/engine.h"
#include "observe/graph/tensors.h"

namespace dnnshim::observe::graph {

// What every execution of a plan has in common.
struct PlanText {
  Call call;                          // without addresses
  Integers uids;                      // of the call's tensors
  std::vector<GraphTensor> recorded;  // those whose values are part of the problem
};

// What we know of an execution plan. It outlives the descriptors that the plan was made from.
struct Plan {
  std::shared_ptr<const Description> graph;  // null if it was not built through us
  Engine engine;

  // Made at the first execution, since most plans of a search never run.
  mutable std::once_flag described;
  mutable PlanText text;
};

// Null, or nothing, for a descriptor that is not one of its kind.
std::shared_ptr<const Plan> find_plan(cudnnBackendDescriptor_t plan);
std::optional<Node> find_variant_pack(cudnnBackendDescriptor_t pack);

std::size_t shadow_count();

}  // namespace dnnshim::observe::graph
