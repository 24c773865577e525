#pragma once

#include <algorithm>
#include <array>

namespace dnnshim::convolution {

// An element of a strided data gradient uses only one class of taps: those with one remainder by a period.
// The gathered filter keeps each class together and reversed, so that each is a plain filter of its own.
struct TapOrder {
  std::array<int, 3> windows{1, 1, 1};
  std::array<int, 3> periods{1, 1, 1};

  constexpr int class_size(int axis, int remainder) const {
    return (windows[axis] - remainder + periods[axis] - 1) / periods[axis];
  }

  constexpr int place_of(const std::array<int, 3>& tap) const {
    int class_start = 0;
    int outer_taps = 1;
    int inside = 0;
    for (int a = 0; a < 3; ++a) {
      const int remainder = tap[a] % periods[a];
      const int size = class_size(a, remainder);
      const int before = remainder * (windows[a] / periods[a]) + std::min(remainder, windows[a] % periods[a]);
      class_start = class_start * windows[a] + outer_taps * before;
      outer_taps *= size;
      inside = inside * size + size - 1 - tap[a] / periods[a];
    }
    return class_start + inside;
  }
};

}  // namespace dnnshim::convolution
