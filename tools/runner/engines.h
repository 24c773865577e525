#pragma once

#include <cstdint>
#include <string>

#include "problems/workload.h"
#include "runner/runner.h"

namespace dnnshim::harness {

// By default a workload runs on the heuristic's engines, as its program would, and other problems as written.
enum class EngineChoice : std::uint8_t { heuristic, recorded, all, by_default };

// Reads the value of --engines.
EngineChoice engine_choice(const std::string& word);

// The problems with their `engine` keys set as chosen, and the workload's counts moved to them.
SpooledSet with_engines(SpooledSet problems, EngineChoice choice, Runner& runner, Workload& workload);

}  // namespace dnnshim::harness
