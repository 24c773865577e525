#pragma once

#include "ops/ctc/plan.h"

namespace dnnshim::ctc {

// Every kernel's argument. The labels and lengths of its operands are in GPU memory.
struct Params {
  Problem problem;
  Plan plan;
  Operands operands;
  Workspace workspace;

  __device__ Label* labels_of(std::int64_t n) const { return workspace.labels + n * plan.labels; }
};

}  // namespace dnnshim::ctc
