#pragma once

#include "ops/convolution/dense/schedule.h"

namespace dnnshim::test {

// Carries out a dense plan's steps by their definitions, and counts what a GPU would refuse.
class HostExecutor final : public convolution::dense::Executor {
 public:
  HostExecutor(const convolution::Problem& problem, int k_splits, const convolution::Operands& operands)
      : problem_(problem), splits_(k_splits), operands_(operands) {}

  Status gather(const convolution::Gather& job) override;
  Status multiply(const convolution::dense::Gemm& gemm) override;
  Status add_partials(const float* sums, std::int64_t split_stride, const Strides& strides) override;

  int misalignments() const { return misalignments_; }

 private:
  const convolution::Problem& problem_;
  int splits_;
  convolution::Operands operands_;
  int misalignments_ = 0;
};

float read_element(ElementType type, const void* data, std::int64_t offset);
void write_element(ElementType type, void* data, std::int64_t offset, float value);

}  // namespace dnnshim::test
