#pragma once

#include <string>
#include <vector>

#include "comparison/timing.h"
#include "libraries/identity.h"
#include "problems/problem.h"

namespace dnnshim::harness {

struct BenchmarkCase {
  ProblemPointer problem;
  Timing timing;

  // Bound by memory bandwidth. A single row is left out: cuDNN's thousandfold time there would rule the
  // means.
  bool is_large() const {
    return timing.bytes >= 32'000'000 && problem->elements() > problem->tensors.front().row_length();
  }
};

struct Benchmark {
  std::vector<Identity> sides;
  std::vector<BenchmarkCase> cases;
  Words not_timed;  // each problem, with the cause
};

struct BenchmarkSummary {
  int large_cases = 0;
  double candidate_over_copy = 0;  // geometric means over the large cases
  double baseline_over_copy = 0;
  double worst_over_copy = 0;
  std::string worst_problem;
  Words losses;
  double baseline_host = 0;  // medians over all cases, in microseconds a call
  double candidate_host = 0;
};

BenchmarkSummary summarise(const Benchmark& benchmark);

std::string benchmark_markdown(const Benchmark& benchmark);
std::string benchmark_json(const Benchmark& benchmark);

}  // namespace dnnshim::harness
