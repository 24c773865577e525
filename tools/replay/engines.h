#pragma once

#include <string>

#include "replay/workload.h"
#include "runner/runner.h"

namespace dnnshim::harness {

// The values of --engines.
inline const Words kEngineChoices = {"heuristic", "recorded", "all"};

// The problems with their `engine` keys set as `choice` asks, and the workload's counts moved to them.
// With no choice, a workload runs on the heuristic's engines, as its program would, and the rest as written.
Problems with_engines(const Problems& problems, const std::string& choice, Runner& runner,
                      Workload& workload);

}  // namespace dnnshim::harness
