#pragma once

#include <cudnn.h>

#include <cstdint>
#include <span>

// Looking through tensors for values that are not finite.
namespace dnnshim::observe {

// What a scan found, as a set of these bits.
using Oddities = unsigned;
inline constexpr Oddities kNan = 1;
inline constexpr Oddities kPlusInfinity = 2;
inline constexpr Oddities kMinusInfinity = 4;

// A floating-point tensor, innermost axis first.
struct Scan {
  static constexpr int kMostAxes = 12;

  const void* address = nullptr;
  int element_bytes = 0;
  std::uint64_t infinity = 0;  // its bits
  int axes = 0;
  std::int64_t elements = 1;
  std::int64_t lengths[kMostAxes] = {};
  std::int64_t strides[kMostAxes] = {};

  template <class Bits>
  constexpr Oddities look_at(std::int64_t index) const {
    std::int64_t offset = 0;
    for (int a = 0; a < axes - 1; ++a) {
      offset += index % lengths[a] * strides[a];
      index /= lengths[a];
    }
    const Bits bits = static_cast<const Bits*>(address)[offset + index * strides[axes - 1]];
    const Bits magnitude = bits & (static_cast<Bits>(~Bits{0}) >> 1);
    if (magnitude < infinity) return 0;
    return magnitude > infinity ? kNan : bits == magnitude ? kPlusInfinity : kMinusInfinity;
  }

  // Every `step`th element from `first`.
  constexpr Oddities look(std::int64_t first, std::int64_t step) const {
    Oddities found = 0;
    for (std::int64_t i = first; i < elements; i += step) {
      found |= element_bytes == 2   ? look_at<std::uint16_t>(i)
               : element_bytes == 4 ? look_at<std::uint32_t>(i)
                                    : look_at<std::uint64_t>(i);
    }
    return found;
  }
};

// Waits for the stream. False where our kernels cannot run.
bool scan_on_gpu(std::span<const Scan> scans, std::span<Oddities> found, cudaStream_t stream);

}  // namespace dnnshim::observe
