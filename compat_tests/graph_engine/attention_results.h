#pragma once

#include <vector>

#include "graph_run.h"

namespace dnnshim::test {

// The output must have a 16-bit type.
std::vector<double> elements_of(GraphRun& run, const graph::Output& output);

bool has_only_finite_results(GraphRun& run);

// The referee knows only the distribution of a dropout mask, and the interpreter draws ours. Gives the
// largest distance from its 16-bit results, in roundings of the largest of them.
double distance_from_interpreter(GraphRun& run);
inline constexpr double kMostRoundings = 4;

}  // namespace dnnshim::test
