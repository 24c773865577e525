#pragma once

#include <array>
#include <cstdint>

#include "core/element_type.h"
#include "core/shape.h"

namespace dnnshim::softmax {

enum class Direction : std::uint8_t { forward, backward };
enum class Algorithm : std::uint8_t { fast, accurate, log };

// A row is what one sum runs over: all but N for `instance`, C alone for `channel`.
enum class Mode : std::uint8_t { instance, channel };

// Tensors are numbered output first: y, x forward; dx, y, dy backward.
inline constexpr int kOutput = 0;
inline constexpr int kMaxTensors = 3;

// A call that passed its checks, less its pointers.
struct Problem {
  Direction direction = Direction::forward;
  Algorithm algorithm = Algorithm::accurate;
  Mode mode = Mode::instance;
  ElementType type = ElementType::f32;
  Shape shape;
  std::array<Strides, kMaxTensors> strides{};
  double alpha = 1;
  double beta = 0;

  constexpr int inputs() const { return direction == Direction::forward ? 1 : 2; }
  constexpr int tensors() const { return inputs() + 1; }
  constexpr bool is_row_dimension(int d) const { return mode == Mode::instance ? d > 0 : d == 1; }
};

struct Operands {
  void* output = nullptr;
  std::array<const void*, kMaxTensors - 1> inputs{};
};

}  // namespace dnnshim::softmax
