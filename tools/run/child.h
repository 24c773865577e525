#pragma once

#include <string>

#include "support/words.h"

namespace dnnshim::harness {

// The file that a shell would run. Throws if there is none.
std::string find_program(const std::string& name);

// Passes on the signals that we get until the child ends, and returns its wait status.
int run_child(const Words& command);

// Dies of the child's signal, or else returns its exit status.
int end_like_child(int wait_status);

}  // namespace dnnshim::harness
