#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "core/element_type.h"
#include "core/image.h"

namespace dnnshim::pooling {

enum class Direction : std::uint8_t { forward, backward };

// In the order of cudnnPoolingMode_t.
enum class Mode : std::uint8_t { max, average_with_padding, average, max_deterministic };

constexpr std::int64_t windows_that_fit(std::int64_t input, std::int64_t window, std::int64_t pad,
                                        std::int64_t stride) {
  return input + 2 * pad < window ? 0 : (input + 2 * pad - window) / stride + 1;
}

// Window o starts at input o * stride - pad. A negative padding crops.
struct Axis {
  int input = 1;
  int output = 1;
  int window = 1;
  int pad = 0;
  int stride = 1;

  // The inputs of window o. If it has none, `end` may lie before `first`.
  constexpr int first_input(int o) const { return std::max(o * stride - pad, 0); }
  constexpr int end_input(int o) const { return std::min(o * stride - pad + window, uncropped()); }
  constexpr int uncropped() const { return input + std::min(pad, 0); }

  // The windows that hold input i are those from first / stride to before end / stride, within `output`.
  constexpr int scaled_first_window(int i) const { return std::max(i + pad - window + stride, 0); }
  constexpr int scaled_end_window(int i) const { return std::max(i + pad + stride, 0); }
  constexpr int first_window(int i) const { return scaled_first_window(i) / stride; }
  constexpr int end_window(int i) const { return std::min(scaled_end_window(i) / stride, output); }

  // What an average divides by: the window's length within the input and `margin` on either side.
  constexpr int counted(int o, int margin) const {
    return std::max(std::min(o * stride - pad + window, input + margin) - std::max(o * stride - pad, -margin),
                    1);
  }

  // Whether all of the above stays within an int.
  constexpr bool is_countable() const {
    const std::int64_t reach = std::max<std::int64_t>(input, (output - std::int64_t{1}) * stride);
    return reach + window + stride + 2 * std::max<std::int64_t>(pad, -std::int64_t{pad}) <= INT32_MAX;
  }

  constexpr int most_inputs() const { return std::min(window, input); }
  constexpr bool is_untouched() const {
    return window == 1 && pad == 0 && output == input && (stride == 1 || input == 1);
  }
  constexpr bool is_one_window() const { return output == 1 && window == input && pad == 0; }
};

using Axes = std::array<Axis, kSpatialAxes>;

constexpr Region inputs_of(const Axes& axes, const Point& window) {
  Region region;
  for (int a = 0; a < kSpatialAxes; ++a) {
    region.first[a] = axes[a].first_input(window[a]);
    region.end[a] = axes[a].end_input(window[a]);
  }
  return region;
}

// A call that passed its checks, less its pointers. A gradient finds each maximum from x, and never reads y.
struct Problem {
  Direction direction = Direction::forward;
  Mode mode = Mode::max;
  bool propagates_nan = false;
  ElementType type = ElementType::f32;
  int batch = 1;
  int channels = 1;
  Axes axes{};
  Steps x{};
  Steps y{};  // or dy
  Steps dx{};
  double alpha = 1;
  double beta = 0;

  constexpr bool is_max() const { return mode == Mode::max || mode == Mode::max_deterministic; }
  constexpr ImageSize input() const {
    return {batch, channels, {axes[0].input, axes[1].input, axes[2].input}};
  }
  constexpr ImageSize output() const {
    return {batch, channels, {axes[0].output, axes[1].output, axes[2].output}};
  }
  constexpr int counted(int axis, int window) const {
    return axes[axis].counted(
        window, mode == Mode::average_with_padding ? axes[axis].pad : std::min(axes[axis].pad, 0));
  }

  // The maximum of a window with nothing above it.
  constexpr double lowest() const {
    switch (type) {
      case ElementType::f16: return -65504;
      case ElementType::bf16: return -0x1.fep127;
      case ElementType::f32: return std::numeric_limits<float>::lowest();
      case ElementType::f64: return std::numeric_limits<double>::lowest();
      case ElementType::int8: return INT8_MIN;
    }
    return 0;
  }

  // The least that takes a gradient. The two modes of maxima differ in nothing else.
  constexpr double weakest_winner() const {
    return mode == Mode::max ? -std::numeric_limits<double>::infinity() : lowest();
  }

  constexpr std::int64_t most_taps() const {
    return std::int64_t{axes[0].most_inputs()} * axes[1].most_inputs() * axes[2].most_inputs();
  }
};

// `result` is y forward and dx backward. What a call does not read is null.
struct Operands {
  void* result = nullptr;
  const void* x = nullptr;
  const void* dy = nullptr;
};

}  // namespace dnnshim::pooling
