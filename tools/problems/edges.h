#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "problems/fields.h"

namespace dnnshim::harness {

// The plan that is chosen when one dimension of some problem has this size.
using PlanOfSize = std::function<std::string_view(std::int64_t)>;

// The last size of one plan and the first of the next, for each change of plan between two sizes.
// Boundaries move with tuning, so they are found by asking.
Integers plan_edges(const PlanOfSize& plan_of, std::int64_t smallest, std::int64_t largest);

}  // namespace dnnshim::harness
