#pragma once

#include <string>
#include <string_view>

#include "problems/problem.h"

namespace dnnshim::harness {

// Every problem that one line stands for, with its lists expanded.
Problems parse_problems(std::string_view line);

// Throws unless the line is exactly one problem.
ProblemPointer parse_problem(std::string_view line);

}  // namespace dnnshim::harness
