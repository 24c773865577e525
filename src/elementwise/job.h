#pragma once

#include <array>
#include <optional>

#include "core/element_type.h"
#include "core/shape.h"

// output = formula(inputs) + beta * output, element by element. An operation supplies the formula.
namespace dnnshim::elementwise {

inline constexpr int kOutput = 0;
inline constexpr int kMostTensors = 3;

struct Operand {
  const void* data = nullptr;  // a null input reads as zeros
  ElementType type = ElementType::f32;
  Strides strides{};  // 0 along a dimension that is broadcast; may be negative
};

struct Job {
  Shape shape;
  std::array<Operand, kMostTensors> tensors;  // the output, then the inputs
  double beta = 0;                            // with 0, the output is not read
  bool in_double = false;                     // else in float, which cannot serve f64 tensors
  std::optional<double> scale;                // where the formula is only this times the first input
};

}  // namespace dnnshim::elementwise
