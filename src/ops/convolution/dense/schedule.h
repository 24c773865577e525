#pragma once

#include "core/status.h"
#include "ops/convolution/dense/gemm.h"
#include "ops/convolution/dense/plan.h"
#include "ops/convolution/implicit_gemm/gather.h"
#include "ops/convolution/operands.h"

// From a plan and its pointers to the steps that carry it out.
namespace dnnshim::convolution::dense {

// The GPU, or a test that does the same on the host.
class Executor {
 public:
  virtual Status gather(const Gather& job) = 0;
  virtual Status multiply(const Gemm& gemm) = 0;
  // The last step of a plan with partials. The strides are those of one split, as the output.
  virtual Status add_partials(const float* sums, std::int64_t split_stride, const Strides& strides) = 0;

 protected:
  ~Executor() = default;
};

// Declines, before any step, an input that starts inside a vector. The prior is laid out as the output.
Status schedule(const Problem& problem, Plan plan, const Operands& operands, void* workspace,
                Executor& executor);

}  // namespace dnnshim::convolution::dense
