#pragma once

#include <optional>

#include "ops/convolution/implicit_gemm/tap_order.h"
#include "ops/convolution/problem.h"

// Arithmetic on spatial axes: padding them to three, slicing them, and the phases of a data gradient.
namespace dnnshim::convolution {

// Position p and tap t read the image at p * stride + t * dilation - pad, or 0 outside it.
struct GemmAxis {
  int size = 1;
  int window = 1;
  int stride = 1;
  int dilation = 1;
  int pad = 0;  // may be negative
  int positions = 1;

  constexpr bool operator==(const GemmAxis&) const = default;

  constexpr int reach() const { return (window - 1) * dilation; }
  // How far the last position's first tap lies beyond the image's last element.
  constexpr int overhang() const { return (positions - 1) * stride - pad - (size - 1); }
};

// Depth, height and width.
using GemmAxes = std::array<GemmAxis, 3>;

// The problem's axes are the last of the three. Its sizes must fit an int.
GemmAxes axes_of(const Problem& problem);

// A tensor's strides, with 0 for an axis that the problem lacks.
struct AxisStrides {
  std::int64_t outer = 0;
  std::int64_t channel = 0;
  std::array<std::int64_t, 3> at{};
};
AxisStrides axis_strides(const Problem& problem, int tensor);

// A tensor's length along an axis.
constexpr int length_of(const GemmAxis& axis, int tensor) {
  return tensor == kImage ? axis.size : tensor == kFilter ? axis.window : axis.positions;
}

constexpr std::int64_t volume_of(const GemmAxes& axes, int tensor) {
  return std::int64_t{length_of(axes[0], tensor)} * length_of(axes[1], tensor) * length_of(axes[2], tensor);
}

// A filter gradient is a convolution of the image, with the result's gradient as its filter.
constexpr GemmAxis exchange_taps_and_positions(const GemmAxis& axis) {
  return {axis.size, axis.positions, axis.dilation, axis.stride, axis.pad, axis.window};
}

struct AxisSlice {
  GemmAxis axis;
  int first_of_image = 0;
  int first_of_result = 0;
};

// `count` rows of the image or the result, with the rows of the other that they depend on.
AxisSlice slice_of(const GemmAxis& axis, int tensor, int first, int count);

// No slice of `count` rows depends on more rows of the other tensor.
int most_rows_met(const GemmAxis& axis, int tensor, int count);

TapOrder tap_order_of(const GemmAxes& axes);

// A *phase* of a data gradient is its elements with one remainder by the stride. They are a convolution of
// dy, with stride 1 and one class of taps.
struct Phase {
  GemmAxis axis;
  std::optional<int> last_tap;  // of the class; none if no tap meets these elements
};
Phase phase_of(const GemmAxis& axis, int remainder);

}  // namespace dnnshim::convolution
