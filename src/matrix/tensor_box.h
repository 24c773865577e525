#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/element_type.h"
#include "core/gpu_sizes.h"

namespace dnnshim::matrix {

inline constexpr int kBoxRank = 5;
inline constexpr int kLongestBoxSide = 256;

using Coordinates = std::array<int, kBoxRank>;

// A tensor, the fastest dimension first, and the box of it that one TMA instruction copies. What lies outside
// the tensor arrives as zeros.
struct TensorBox {
  const void* data = nullptr;
  ElementType type = ElementType::f16;
  int swizzle_bytes = 0;  // 0, or the bytes of the box's first side
  Coordinates sizes{1, 1, 1, 1, 1};
  std::array<std::int64_t, kBoxRank> strides{1};  // in elements, and ignored where the size is 1
  Coordinates box{1, 1, 1, 1, 1};
  bool rounds_f32 = true;  // to TF32

  constexpr int bytes() const { return box[0] * box[1] * box[2] * box[3] * box[4] * size_of(type); }

  // The driver's limits, all but the alignment of `data`.
  constexpr bool fits_tma() const {
    for (int d = 0; d < kBoxRank; ++d) {
      if (box[d] > kLongestBoxSide) return false;
      if (d == 0 || sizes[d] == 1) continue;
      const std::int64_t step = strides[d] * size_of(type);
      if (step <= 0 || step % kVectorBytes != 0 || step >= std::int64_t{1} << 40) return false;
    }
    return strides[0] == 1 && box[0] * size_of(type) % kVectorBytes == 0;
  }
};

// A TensorBox as the driver encodes it. A kernel takes it in a __grid_constant__ parameter.
struct alignas(128) TensorMap {
  std::array<std::byte, 128> opaque;
};

}  // namespace dnnshim::matrix
