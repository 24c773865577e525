#include "ops/convolution/halo/tiles.h"

#include <utility>

namespace dnnshim::convolution::halo {
namespace {

void extend_box(const Point& extents, int volume, int unit, int axis, Point sides,
                const std::function<void(const Point&)>& visit) {
  if (axis == 3) {
    sides[3] = even_piece(extents[3], volume);
    return visit(sides);
  }
  int previous = 0;
  for (int most = 1; previous < std::min(extents[axis], volume) && most < 2 * volume; most *= 2) {
    sides[axis] = even_piece(extents[axis], std::min(most, volume));
    if (sides[axis] == std::exchange(previous, sides[axis])) continue;
    extend_box(extents, volume / sides[axis], 1, axis + 1, sides, visit);
    sides[axis] = static_cast<int>(round_up(sides[axis], unit));
    if (sides[axis] != previous && sides[axis] <= std::min({most, volume, extents[axis] - 1}))
      extend_box(extents, volume / sides[axis], 1, axis + 1, sides, visit);
  }
}

}  // namespace

void for_each_box(const Point& extents, int volume, int unit,
                  const std::function<void(const Point&)>& visit) {
  extend_box(extents, volume, unit, 0, {}, visit);
}

Point boxes_over(const Point& extents, const Point& sides) {
  Point counts{};
  for (int a = 0; a < 4; ++a) counts[a] = static_cast<int>(ceil_div(extents[a], sides[a]));
  return counts;
}

std::optional<Box> patch_for(const Point& sides, const Point& strides, const Point& reaches, bool uses_tma) {
  constexpr int kMostPixels = matrix::kHopperSharedBytes / matrix::kSliceBytes;
  Point pixels{};
  for (int a = 0; a < 4; ++a) {
    pixels[a] = (sides[a] - 1) * strides[a] + reaches[a] + 1;
    if (uses_tma && pixels[a] > matrix::kLongestBoxSide) return std::nullopt;
  }
  return volume_of(pixels) <= kMostPixels ? std::optional(Box(pixels)) : std::nullopt;
}

}  // namespace dnnshim::convolution::halo
