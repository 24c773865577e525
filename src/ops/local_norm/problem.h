#pragma once

#include <algorithm>
#include <cstdint>

#include "core/element_type.h"
#include "core/image.h"

namespace dnnshim::local_norm {

enum class Direction : std::uint8_t { forward, backward };

// LRN's window runs along the channels, and divisive normalisation's along every spatial axis.
enum class Kind : std::uint8_t { cross_channel, divisive };

// How far a window extends from its centre. An even one has the odd place after.
struct Reach {
  int before = 0;
  int after = 0;

  static constexpr Reach of_window(int window) { return {(window - 1) / 2, window / 2}; }

  // Where the centres lie whose windows hold a place.
  constexpr Reach mirrored() const { return {after, before}; }

  constexpr int first(int centre) const { return std::max(centre - before, 0); }
  constexpr int end(int centre, int length) const { return centre + std::min(after + 1, length - centre); }

  constexpr Region around(const Point& centre, const Point& extent) const {
    return {{first(centre[0]), first(centre[1]), first(centre[2])},
            {end(centre[0], extent[0]), end(centre[1], extent[1]), end(centre[2], extent[2])}};
  }
};

// A call that passed its checks, less its pointers. The divisor is (k + weight * sum of squares) ^ power.
struct Problem {
  Kind kind = Kind::cross_channel;
  Direction direction = Direction::forward;
  ElementType type = ElementType::f32;
  ImageSize size{};
  Reach reach{};
  double weight = 0;
  double power = 1;
  double k = 1;
  Steps x{};  // and of the means and the temporary tensors
  Steps dy{};
  Steps result{};  // y forward; dx and dmeans backward
  double alpha = 1;
  double beta = 0;
};

// The weight is the descriptor's alpha over this, even where a window hangs over the edge.
constexpr int places_in_window(Kind kind, int window, int rank) {
  int places = window;
  for (int d = 3; kind == Kind::divisive && d < rank; ++d) places *= window;
  return places;
}

// What a call does not have is null.
struct Operands {
  void* result = nullptr;
  const void* x = nullptr;
  const void* dy = nullptr;
  const void* means = nullptr;
  void* dmeans = nullptr;
  std::array<void*, 2> temporaries{};
};

}  // namespace dnnshim::local_norm
