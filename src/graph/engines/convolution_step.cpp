#include "graph/engines/convolution_step.h"

#include <algorithm>
#include <climits>

#include "core/data_type.h"

namespace dnnshim::graph {

using convolution::Problem;

bool suits_convolution(const TensorLayout& layout, int tensor) {
  return tensor == convolution::kFilter ? layout.is_packed() || layout.is_packed(true) : layout.is_nested();
}

Strides with_unit_height(Strides strides) {
  strides[3] = strides[2];
  strides[2] = 0;
  return strides;
}

Problem for_kernels(Problem problem, cudnnDataType_t type, bool allows_tf32) {
  problem.type = *to_element_type(type);
  problem.compute_type = compute_type_of(type);
  problem.math =
      type == CUDNN_DATA_FLOAT && !allows_tf32 ? convolution::Math::fma : convolution::Math::standard;
  if (problem.axis_count == 1) {
    problem.axis_count = 2;
    std::swap(problem.axes[0], problem.axes[1]);
    for (Strides& strides : problem.strides) strides = with_unit_height(strides);
  }
  // The stride of a dimension of 1 may be anything here, but the methods expect what the legacy calls allow.
  for (int t = 0; t < convolution::kTensors; ++t) {
    TensorLayout layout{problem.shape(t), problem.strides[t]};
    const bool is_channels_last = layout.is_packed(true) && (!layout.is_packed() || layout.strides[1] == 1);
    const Strides packed = packed_strides(layout.shape, is_channels_last);
    for (int d = 0; d < kMaxRank; ++d) {
      if (layout.shape.dims[d] <= 1) problem.strides[t][d] = packed[d];
    }
  }
  return problem;
}

PlannedConvolution plan_convolution(const Problem& problem, const DeviceFacts& facts, std::size_t first) {
  // Only the last method and the integer one are written for strides that the legacy calls cannot state.
  for (const Strides& strides : problem.strides) {
    if (std::ranges::max(strides) > INT_MAX && problem.type != ElementType::int8)
      first = convolution::methods().size() - 1;
  }
  return {problem, convolution::choose(problem, facts, convolution::kAnyWorkspace, first), facts};
}

}  // namespace dnnshim::graph
