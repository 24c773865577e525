#pragma once

#include <algorithm>
#include <span>

#include "core/image.h"

namespace dnnshim::local_norm {

// LRN treats all pixels alike, so spatial dimensions merge where they continue each other in every tensor.
// Takes the innermost pairs first, and stops when an image can hold the rest. False if it cannot.
inline bool merge_pixels(Shape& shape, std::span<Strides> tensors) {
  for (int inner = shape.rank - 1; inner > 2 && shape.rank > kSpatialAxes + 2; --inner) {
    const int outer = inner - 1;
    const bool continues = std::ranges::all_of(tensors, [&](const Strides& strides) {
      return shape.dims[outer] == 1 || shape.dims[inner] == 1 ||
             strides[outer] == strides[inner] * shape.dims[inner];
    });
    if (!continues || shape.dims[outer] * shape.dims[inner] > INT32_MAX) continue;
    for (Strides& strides : tensors) {
      if (shape.dims[inner] > 1) strides[outer] = strides[inner];
      std::shift_left(strides.begin() + inner, strides.end(), 1);
    }
    shape.dims[outer] *= shape.dims[inner];
    std::shift_left(shape.dims.begin() + inner, shape.dims.end(), 1);
    --shape.rank;
  }
  return shape.rank <= kSpatialAxes + 2;
}

}  // namespace dnnshim::local_norm
