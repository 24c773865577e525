#include "ops/convolution/implicit_gemm/layouts.h"

#include <algorithm>

namespace dnnshim::convolution {
namespace {

bool is_step(const Problem& problem, std::int64_t stride) {
  return stride % vector_length(problem) == 0 && stride <= kMostElements;
}

bool has_lines_of_channels(const Problem& problem, int tensor) {
  return axis_strides(problem, tensor).channel == 1 &&
         group_width(problem, tensor == kResult ? kResult : kImage) % vector_length(problem) == 0;
}

}  // namespace

std::int64_t even_step(const Problem& problem, const GemmAxes& axes, int tensor, bool with_batch) {
  const AxisStrides view = axis_strides(problem, tensor);
  std::int64_t step = vector_length(problem);
  std::int64_t count = 1;
  for (int a = 2; a >= (with_batch ? -1 : 0); --a) {
    const std::int64_t length = a < 0 ? problem.batch : length_of(axes[a], tensor);
    const std::int64_t stride = a < 0 ? view.outer : view.at[a];
    if (length == 1) continue;
    if (count == 1) step = stride;
    if (stride != step * count) return 0;
    count *= length;
  }
  return step;
}

bool has_planes(const Problem& problem, const GemmAxes& axes, int tensor) {
  const AxisStrides view = axis_strides(problem, tensor);
  return even_step(problem, axes, tensor, false) == 1 &&
         volume_of(axes, tensor) % vector_length(problem) == 0 && is_step(problem, view.channel) &&
         is_step(problem, view.outer) && view.channel * group_width(problem, tensor) <= kMostElements;
}

std::int64_t result_step(const Problem& problem, const GemmAxes& axes) {
  return even_step(problem, axes, kResult, true);
}

bool is_gemm_on_planes(const Problem& problem, const GemmAxes& axes) {
  const auto is_pointwise = [](const GemmAxis& axis) {
    return axis.window == 1 && axis.stride == 1 && axis.pad == 0 && axis.positions == axis.size;
  };
  return problem.groups == 1 && std::ranges::all_of(axes, is_pointwise) &&
         has_planes(problem, axes, kImage) && has_planes(problem, axes, kResult);
}

bool is_readable(const Problem& problem, const GemmAxes& axes, int tensor) {
  const AxisStrides view = axis_strides(problem, tensor);
  for (int a = 0; a < 3; ++a) {
    if (length_of(axes[a], tensor) > 1 && !is_step(problem, view.at[a])) return false;
  }
  if (tensor == kResult && problem.direction == Direction::backward_filter) {
    const std::int64_t step = result_step(problem, axes);
    if (step == 0 || step > kLargestStep) return false;
  }
  return has_lines_of_channels(problem, tensor) && (problem.batch == 1 || is_step(problem, view.outer));
}

bool is_filter_readable(const Problem& problem, const GemmAxes& axes) {
  const std::int64_t outer = axis_strides(problem, kFilter).outer;
  const std::int64_t step = even_step(problem, axes, kFilter, false);
  return has_lines_of_channels(problem, kFilter) &&
         (!problem.flips_filter || volume_of(axes, kFilter) == 1) && step != 0 && is_step(problem, step) &&
         is_step(problem, outer) && outer <= kLargestStep && outer * problem.filters <= kMostElements;
}

bool is_filter_writable(const Problem& problem, const GemmAxes& axes) {
  return has_lines_of_channels(problem, kFilter) &&
         (volume_of(axes, kFilter) == 1 ||
          (!problem.flips_filter &&
           even_step(problem, axes, kFilter, false) == group_width(problem, kImage)));
}

}  // namespace dnnshim::convolution
