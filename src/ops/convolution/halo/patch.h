#pragma once

#include "core/gpu_sizes.h"
#include "core/integer_math.h"
#include "matrix/shared_tiles.h"
#include "matrix/tensor_box.h"
#include "ops/convolution/implicit_gemm/geometry.h"

// A *patch* is a box of an image's pixels in shared memory. Each pixel is a swizzled row that holds one
// *chunk* of its channels.
namespace dnnshim::convolution::halo {

// Along width, height, depth and images.
using Point = std::array<int, 4>;

// Its points are numbered with the width fastest.
class Box {
 public:
  constexpr Box() = default;
  constexpr explicit Box(const Point& sides)
      : inner_{FastDivmod(sides[0]), FastDivmod(sides[1]), FastDivmod(sides[2])},
        images_(sides[3]),
        volume_(sides[0] * sides[1] * sides[2] * sides[3]) {}

  constexpr int side(int a) const { return a < 3 ? inner_[a].value() : images_; }
  constexpr int volume() const { return volume_; }

  // An index past the volume gives an image past the last.
  constexpr Point at(int index) const {
    const auto [row, w] = inner_[0].divmod(index);
    const auto [plane, h] = inner_[1].divmod(row);
    const auto [n, d] = inner_[2].divmod(plane);
    return {w, h, d, n};
  }

  constexpr int index_of(const Point& point) const {
    return ((point[3] * side(2) + point[2]) * side(1) + point[1]) * side(0) + point[0];
  }

 private:
  std::array<FastDivmod, 3> inner_{};
  int images_ = 1;
  int volume_ = 1;
};

// x, y or one of their gradients.
struct Image {
  Image() = default;
  Image(const Problem& problem, int tensor);

  constexpr std::int64_t offset_of(const Point& at) const {
    return at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2] + at[3] * strides[3];
  }

  Point sizes{};
  std::array<std::int64_t, 4> strides{};
  int channels = 1;  // of a group
  int groups = 1;
  std::int64_t channel_stride = 1;
};

constexpr bool is_within(const Point& at, const Point& sizes) {
  bool is_inside = true;
  for (int a = 0; a < 4; ++a) is_inside &= static_cast<unsigned>(at[a]) < static_cast<unsigned>(sizes[a]);
  return is_inside;
}

struct Patch {
  Image image;
  Box box;
  int row_bytes = matrix::kPanelRowBytes;
  bool uses_tma = false;  // else the producer's threads copy it, from any layout
  // TMA moves it as it lies in NCHW, in panels that have a row of neighbouring pixels for each channel. Then
  // `row_bytes` is what a pixel takes in all of them.
  bool is_planar = false;

  constexpr int bytes() const { return box.volume() * row_bytes; }

  // The TMA box of the whole patch, or if it is planar, of one panel with rows of 128 bytes.
  matrix::TensorBox tensor_box(ElementType type, const void* data) const;

  // The TMA box of a whole planar patch, with a panel for each of its rows. The channel is the second
  // coordinate.
  matrix::TensorBox planar_box(ElementType type, const void* data, bool is_swizzled) const;
};

// The least row that holds these channels, or the longest.
constexpr int row_bytes_for(std::int64_t channels, ElementType type) {
  return power_of_two(channels * size_of(type), matrix::kSliceBytes, matrix::kPanelRowBytes);
}

constexpr int panel_pixels(ElementType type) { return matrix::kPanelRowBytes / size_of(type); }

// Its channels are contiguous, or its planes' pixels, and each group starts at a multiple of `group_bytes`.
bool suits_tma(const Image& image, ElementType type, int group_bytes, bool as_planes = false);

// A 1x1 window sees no rows, so evenly spaced pixels make one axis. Boxes then fit it better.
Problem flattened(const Problem& problem, bool with_batch);

bool is_one_pointwise_axis(const Problem& problem);

}  // namespace dnnshim::convolution::halo
