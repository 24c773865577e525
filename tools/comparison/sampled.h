#pragma once

#include <vector>

#include "comparison/assessor.h"
#include "comparison/inspect.h"

namespace dnnshim::harness {

// For a referee too slow to judge everything. In one window of an output it judges an even sample, the
// `wanted` elements, and those that are not finite or on which the sides are far apart.
void judge_sample(const Problem& problem, Referee& referee, const Sampling& sampling, int tensor,
                  Window window, const std::vector<SideWindow>& copies, const std::vector<Place>& wanted,
                  std::vector<Assessor>& assessors);

}  // namespace dnnshim::harness
