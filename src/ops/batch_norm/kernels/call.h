#pragma once

#include "cuda/launch.h"
#include "ops/batch_norm/plan/plan.h"

namespace dnnshim::batch_norm {

// Sums of the distances from a guess at the mean and of their squares, or of dy and of dy * (x - mean): what
// one block of Phase::sums found for one channel.
template <class Real>
struct alignas(4 * sizeof(Real)) Partial {
  Real plain;
  Real weighted;
  Real guess;
  Real count;
};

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
  bool keeps_gates;
  Partial<Real>* partials = nullptr;  // by channel, then by block
  std::array<Real*, 2> totals{};      // the merged partials: mean and variance, or the two sums over dy
};

// The compiled kernel for a plan. Each type is compiled in a file of its own.
template <ElementType kType>
cuda::KernelEntry* find_kernel(Pass pass, const Plan& plan);

// The kernel that merges partials. Its second argument is the plan that left them.
cuda::KernelEntry* find_merging_kernel(Pass pass, ElementType type);
inline constexpr int kMergingThreads = 128;

// Queues exactly this schedule, or nothing if there is no scratch for it.
Status launch_schedule(const Schedule& schedule, const Problem& problem, const Operands& operands,
                       const cuda::Device& device, cudaStream_t stream);

}  // namespace dnnshim::batch_norm
