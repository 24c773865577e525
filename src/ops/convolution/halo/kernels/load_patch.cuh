#pragma once

#include "matrix/mma.cuh"
#include "matrix/pipeline.cuh"
#include "ops/convolution/halo/patch.h"

// How producers fill a patch. Its corner is the coordinates of its first pixel, and may lie in the padding.
namespace dnnshim::convolution::halo {

// Some channels of one group.
struct Channels {
  int group;
  int first;
};

__device__ __forceinline__ Point operator+(const Point& a, const Point& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]};
}

__device__ __forceinline__ Point operator*(const Point& a, const Point& b) {
  return {a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]};
}

// The first point of one of the boxes that a grid counts.
__device__ __forceinline__ Point corner_of(const Box& grid, int index, const Box& box) {
  return grid.at(index) * Point{box.side(0), box.side(1), box.side(2), box.side(3)};
}

// As the patch's tensor map takes them.
__device__ __forceinline__ matrix::Coordinates coordinates_of(const Patch& patch, const Point& pixel,
                                                              Channels channels) {
  const int channel = channels.group * patch.image.channels + channels.first;
  return {patch.is_planar ? pixel[0] : channel, patch.is_planar ? channel : pixel[0], pixel[1], pixel[2],
          pixel[3]};
}

// By one thread.
__device__ __forceinline__ void start_patch(char* target, const Patch& patch, const matrix::TensorMap& map,
                                            const Point& corner, Channels channels,
                                            matrix::Mbarrier* barrier) {
  matrix::expect_bytes(barrier, patch.bytes());
  matrix::tma_load(target, map, coordinates_of(patch, corner, channels), barrier);
}

// Likewise, a panel at a time.
template <class T>
__device__ __forceinline__ void start_planes(char* target, const Patch& patch, const matrix::TensorMap& map,
                                             const Point& corner, Channels channels,
                                             matrix::Mbarrier* barrier) {
  matrix::expect_bytes(barrier, patch.bytes());
#pragma unroll 1
  for (int pixel = 0; pixel < patch.box.volume(); pixel += matrix::kPanelRowBytes / sizeof(T)) {
    matrix::tma_load(target + pixel * patch.row_bytes, map,
                     coordinates_of(patch, corner + patch.box.at(pixel), channels), barrier);
  }
}

// The bits of at most `count` channels of a pixel, with zeros where the image has none. In NCHW the lanes of
// a warp read neighbouring elements.
template <class T, int kBatch>
struct LoadedChannels {
  __device__ __forceinline__ LoadedChannels(const Image& image, const void* data, const Point& at,
                                            Channels channels, int count) {
    const auto* from = static_cast<const cuda::detail::Word<sizeof(T)>*>(data) + image.offset_of(at) +
                       (channels.group * image.channels + channels.first) * image.channel_stride;
    count = is_within(at, image.sizes) ? ::min(count, image.channels - channels.first) : 0;
#pragma unroll
    for (int k = 0; k < kBatch; ++k, from += image.channel_stride) bits[k] = k < count ? __ldg(from) : 0;
  }

  __device__ __forceinline__ unsigned word(int index) const {
    if constexpr (sizeof(T) == 2) {
      return __byte_perm(bits[2 * index], bits[2 * index + 1], 0x5410);
    } else {
      return matrix::round_to_tf32(bits[index]);
    }
  }

  unsigned bits[kBatch];
};

// By `threads` threads, each of which takes whole pixels.
template <class T, int kBatch>
__device__ __forceinline__ void copy_patch(char* target, const Patch& patch, const void* data,
                                           const Point& corner, Channels channels, int thread, int threads) {
  constexpr int kBatchBytes = kBatch * sizeof(T);
#pragma unroll 1
  for (int start = 0; start < patch.row_bytes; start += kBatchBytes, channels.first += kBatch) {
#pragma unroll 1
    for (int pixel = thread; pixel < patch.box.volume(); pixel += threads) {
      const LoadedChannels<T, kBatch> loaded(patch.image, data, corner + patch.box.at(pixel), channels,
                                             (patch.row_bytes - start) / static_cast<int>(sizeof(T)));
      const unsigned row = matrix::swizzled(pixel * patch.row_bytes + start, patch.row_bytes);
#pragma unroll
      for (int v = 0; v < kBatchBytes / kVectorBytes; ++v) {
        if (v * kVectorBytes < patch.row_bytes)
          *reinterpret_cast<uint4*>(target + (row ^ v * kVectorBytes)) = {
              loaded.word(4 * v), loaded.word(4 * v + 1), loaded.word(4 * v + 2), loaded.word(4 * v + 3)};
      }
    }
  }
}

}  // namespace dnnshim::convolution::halo
