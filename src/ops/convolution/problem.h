#pragma once

#include <array>
#include <cstdint>

#include "core/element_type.h"
#include "core/shape.h"

namespace dnnshim::convolution {

enum class Direction : std::uint8_t { forward, backward_data, backward_filter };

// What the multiplications of f32 tensors may lose: TF32's bits, nothing, or those of f16.
// `tensor` allows what `standard` does, and asks for tensor cores. In the order of cudnnMathType_t.
enum class Math : std::uint8_t { standard, tensor, convert, fma };

// Tensors are numbered by their part in the forward call, whichever of them is computed.
inline constexpr int kImage = 0;
inline constexpr int kFilter = 1;
inline constexpr int kResult = 2;
inline constexpr int kTensors = 3;

inline constexpr int kMaxAxes = 3;

// One spatial dimension.
struct Axis {
  std::int64_t size = 1;  // of the image
  std::int64_t window = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;

  // 0 if the window does not fit.
  constexpr std::int64_t result_size() const {
    const std::int64_t slack = size + pad_before + pad_after - (window - 1) * dilation - 1;
    return slack < 0 ? 0 : slack / stride + 1;
  }
};

// A convolution, however it was asked for, less its pointers.
struct Problem {
  Direction direction = Direction::forward;
  ElementType type = ElementType::f32;
  ElementType compute_type = ElementType::f32;
  Math math = Math::standard;
  bool flips_filter = false;  // a true convolution, not a cross-correlation
  std::int64_t batch = 1;
  std::int64_t channels = 1;
  std::int64_t filters = 1;
  std::int64_t groups = 1;
  int axis_count = 2;
  std::array<Axis, kMaxAxes> axes{};  // those past the count keep their defaults
  std::array<Strides, kTensors> strides{};
  double alpha = 1;
  double beta = 0;
  bool has_f32_result = false;  // of int8, which only goes forward, sums in int32 and has a bias in f32

  constexpr ElementType output_type() const { return has_f32_result ? ElementType::f32 : type; }
  constexpr ElementType bias_type() const { return type == ElementType::int8 ? ElementType::f32 : type; }

  constexpr int output() const {
    return direction == Direction::forward         ? kResult
           : direction == Direction::backward_data ? kImage
                                                   : kFilter;
  }

  constexpr Shape shape(int tensor) const {
    Shape shape{2 + axis_count, {batch, tensor == kImage ? channels : filters}};
    if (tensor == kFilter) shape.dims = {filters, channels / groups};
    for (int a = 0; a < axis_count; ++a) {
      const Axis& axis = axes[a];
      shape.dims[2 + a] = tensor == kImage ? axis.size : tensor == kFilter ? axis.window : axis.result_size();
    }
    return shape;
  }
};

}  // namespace dnnshim::convolution
