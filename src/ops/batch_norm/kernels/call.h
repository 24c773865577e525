#pragma once

#include "cuda/launch.h"
#include "ops/batch_norm/plan/plan.h"

namespace dnnshim::batch_norm {

// What a kernel needs beside its plan.
template <class Real>
struct KernelCall {
  Operands operands;
  Real alpha;
  Real beta;
  Real parameter_alpha;
  Real parameter_beta;
  Real epsilon;
  Real new_weight;  // in the running averages
  Real old_weight;
  Real inverse_count;  // of a channel's values
  Real unbiasing;
  bool activates;
  bool adds;
};

// The compiled kernel for a plan. Each type is compiled in a file of its own.
cuda::KernelEntry* find_f16_kernel(Pass pass, const Plan& plan);
cuda::KernelEntry* find_bf16_kernel(Pass pass, const Plan& plan);
cuda::KernelEntry* find_f32_kernel(Pass pass, const Plan& plan);
cuda::KernelEntry* find_f64_kernel(Pass pass, const Plan& plan);

// Queues exactly this plan.
cudaError_t launch_plan(const Plan& plan, const Problem& problem, const Operands& operands,
                        const cuda::Device& device, cudaStream_t stream);

}  // namespace dnnshim::batch_norm
