#include "ops/convolution/implicit_gemm/geometry.h"

#include <algorithm>
#include <numeric>

#include "core/integer_math.h"

namespace dnnshim::convolution {
namespace {

int period_of(const GemmAxis& axis) { return axis.stride / std::gcd(axis.stride, axis.dilation); }

}  // namespace

GemmAxes axes_of(const Problem& problem) {
  GemmAxes axes;
  for (int a = 0; a < problem.axis_count; ++a) {
    const Axis& axis = problem.axes[a];
    axes[3 - problem.axis_count + a] = {.size = static_cast<int>(axis.size),
                                        .window = static_cast<int>(axis.window),
                                        .stride = static_cast<int>(axis.stride),
                                        .dilation = axis.window == 1 ? 1 : static_cast<int>(axis.dilation),
                                        .pad = static_cast<int>(axis.pad_before),
                                        .positions = static_cast<int>(axis.result_size())};
  }
  return axes;
}

AxisStrides axis_strides(const Problem& problem, int tensor) {
  const Strides& strides = problem.strides[tensor];
  AxisStrides view{strides[0], strides[1]};
  for (int a = 0; a < problem.axis_count; ++a) view.at[3 - problem.axis_count + a] = strides[2 + a];
  return view;
}

AxisSlice slice_of(const GemmAxis& axis, int tensor, int first, int count) {
  AxisSlice slice{axis};
  const int last = first + count - 1;
  if (tensor == kResult) {
    slice.first_of_result = first;
    slice.axis.positions = count;
    slice.first_of_image = std::clamp(first * axis.stride - axis.pad, 0, axis.size - 1);
    const int last_met = std::clamp(last * axis.stride - axis.pad + axis.reach(), 0, axis.size - 1);
    slice.axis.size = last_met - slice.first_of_image + 1;
  } else {
    slice.first_of_image = first;
    slice.axis.size = count;
    slice.first_of_result =
        std::clamp((first + axis.pad - axis.reach()) / axis.stride, 0, axis.positions - 1);
    const int last_met = std::clamp((last + axis.pad) / axis.stride, 0, axis.positions - 1);
    slice.axis.positions = last_met - slice.first_of_result + 1;
  }
  slice.axis.pad += slice.first_of_image - slice.first_of_result * axis.stride;
  return slice;
}

int most_rows_met(const GemmAxis& axis, int tensor, int count) {
  return tensor == kResult ? std::min(axis.size, (count - 1) * axis.stride + axis.reach() + 1)
                           : std::min(axis.positions, (count - 1 + axis.reach()) / axis.stride + 2);
}

TapOrder tap_order_of(const GemmAxes& axes) {
  TapOrder order;
  for (int a = 0; a < 3; ++a) {
    order.windows[a] = axes[a].window;
    order.periods[a] = period_of(axes[a]);
  }
  return order;
}

Phase phase_of(const GemmAxis& axis, int remainder) {
  Phase phase;
  phase.axis.size = axis.positions;
  phase.axis.positions = static_cast<int>(ceil_div(axis.size - remainder, axis.stride));
  const int period = period_of(axis);
  for (int tap = axis.window - 1; tap >= std::max(0, axis.window - period); --tap) {
    const int distance = tap * axis.dilation - remainder - axis.pad;
    if (distance % axis.stride != 0) continue;
    phase.last_tap = tap;
    phase.axis.window = tap / period + 1;
    phase.axis.dilation = phase.axis.window == 1 ? 1 : axis.dilation * period / axis.stride;
    phase.axis.pad = distance / axis.stride;
  }
  return phase;
}

}  // namespace dnnshim::convolution
