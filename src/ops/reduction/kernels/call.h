#pragma once

#include <cstdint>

#include "cuda/launch.h"
#include "ops/reduction/plan/plan.h"

namespace dnnshim::reduction {

// What the kernels need beside the plan.
struct KernelCall {
  const void* a;
  void* c;
  int* indices;  // null if there are none
  void* partials;
  double alpha;
  double beta;
  double terms;
  Operator op;
  ElementType a_type;
  ElementType c_type;
  bool propagates_nan;
};

cuda::KernelEntry* find_kernel(const Problem& problem, Access access);
cuda::KernelEntry* find_merging_kernel(const Problem& problem);

cudaError_t launch_plan(const Plan& plan, const Problem& problem, const Operands& operands,
                        const cuda::Device& device, cudaStream_t stream);

}  // namespace dnnshim::reduction
