#pragma once

#include <array>
#include <cstdint>

#include "core/element_type.h"
#include "core/shape.h"

namespace dnnshim::batch_norm {

enum class Pass : std::uint8_t { inference, training, backward };

// A channel is what one mean runs over: all but C for `spatial`, N alone for `per_activation`.
enum class Mode : std::uint8_t { per_activation, spatial };

// What follows the normalisation in a forward pass, and so precedes it in a backward one.
enum class Fusion : std::uint8_t { none, relu, add_relu };

// The tensors of the shape of x, by number.
inline constexpr int kResult = 0;  // y, or dx
inline constexpr int kX = 1;
inline constexpr int kGradient = 2;  // dy
inline constexpr int kAddend = 3;    // z is read, dz is written
// The mask of add_relu, in the reserve space: a byte an element, 0 where the ReLU cut the value off and
// else 1. Training writes it and backward reads it. It is packed, with its dimensions in the order that those
// of x have in memory.
inline constexpr int kGate = 4;
inline constexpr int kMaxTensors = 5;

// A call that passed its checks, less its pointers.
struct Problem {
  Pass pass = Pass::training;
  Mode mode = Mode::spatial;
  Fusion fusion = Fusion::none;
  ElementType type = ElementType::f32;
  Shape shape;
  std::array<Strides, kMaxTensors> strides{};
  Strides
      parameter_strides{};  // of the arrays with a value for each channel: packed, and 0 where a channel runs
  double alpha = 1;         // of the result
  double beta = 0;
  double parameter_alpha = 1;  // of the gradients of scale and bias
  double parameter_beta = 0;
  double epsilon = 0;
  double average_factor = 0;

  constexpr bool is_reduced(int d) const { return mode == Mode::spatial ? d != 1 : d == 0; }
  constexpr bool uses(int tensor) const {
    if (tensor == kGradient) return pass == Pass::backward;
    if (tensor == kGate) return pass != Pass::inference && fusion == Fusion::add_relu;
    return tensor != kAddend || fusion == Fusion::add_relu;
  }
};

// Arrays with a value for each channel hold doubles beside f64 tensors, else floats. Unused ones are null.
struct Operands {
  std::array<void*, kMaxTensors> tensors{};
  const void* scale = nullptr;
  const void* bias = nullptr;
  void* mean = nullptr;  // the estimates that inference reads and training updates, each if it is given
  void* variance = nullptr;
  void* saved_mean = nullptr;  // training writes these and backward reads them; both or neither
  void* saved_inverse_deviation = nullptr;
  void* scale_gradient = nullptr;
  void* bias_gradient = nullptr;
};

}  // namespace dnnshim::batch_norm
