#pragma once

#include <functional>

#include "problems/problem.h"

namespace dnnshim::harness {

// Drops keys, and cuts dimensions and gaps, for as long as the problem keeps its fault.
ProblemPointer shrink(ProblemPointer problem, const std::function<bool(const Problem&)>& keeps_fault);

}  // namespace dnnshim::harness
