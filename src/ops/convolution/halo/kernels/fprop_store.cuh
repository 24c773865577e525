#pragma once

#include "cuda/thread_index.cuh"
#include "matrix/copy.cuh"
#include "matrix/quad.cuh"
#include "ops/convolution/halo/kernels/fprop_work.cuh"

namespace dnnshim::convolution::halo {

// From a warp's sums to the output: straight, or to shared memory for TMA to store during the next tile.
template <class T, Tile kTile>
class FpropStore {
  static constexpr int kGroups = kTile.columns / 8;  // of eight columns
  static constexpr int kRows = 2 * kTile.blocks;     // of a lane, one in each eight of the warp's
  static constexpr int kQuad = matrix::kQuadLanes;
  static constexpr int kVector = 8;

 public:
  using Sums = float[kTile.blocks][kGroups][4];

  __device__ __forceinline__ FpropStore(const FpropParams& params, const FpropWork& work, Sums& sums,
                                        int warp)
      : params_(params),
        plan_(params.plan),
        work_(work),
        sums_(sums),
        first_row_(warp * kTile.blocks * kBlockRows),
        first_channel_(work.group * plan_.output.image.channels + work.first_column),
        columns_(plan_.output.image.channels - work.first_column) {}

  __device__ __forceinline__ void apply_epilogue() {
    scale_and_add_bias();
    if (params_.epilogue.prior != nullptr) add_prior();
    if (params_.epilogue.relu) for_each([](float& value, int, int) { value = value <= 0 ? 0.0F : value; });
  }

  __device__ __forceinline__ void to_shared(char* tile) const {
    plan_.output.is_planar ? to_planar_panels(tile) : to_panels(tile);
  }

  __device__ __forceinline__ void to_global() const {
    if (plan_.vectors == Vectors::none) {
      store_elements();
    } else if constexpr (sizeof(T) == sizeof(float)) {
      store_pairs();
    } else if (plan_.vectors == Vectors::pixels) {
      store_along_pixels();
    } else if constexpr (kGroups % kQuad == 0) {
      store_along_channels();
    }
  }

 private:
  // A row of the tile, at its first column. One that lies outside the output has no columns.
  struct Row {
    std::int64_t offset;
    int columns;
  };

  static __device__ __forceinline__ int lane_column() { return cuda::lane_index() % kQuad * 2; }

  // A lane numbers its own columns from 0. This is how far one lies from its first.
  static constexpr int column_of(int c) { return c / 2 * 8 + c % 2; }

  __device__ __forceinline__ float& at(int r, int c) const { return sums_[r / 2][c / 2][r % 2 * 2 + c % 2]; }

  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int c = 0; c < 2 * kGroups; ++c) visit(at(r, c), r, c);
    }
  }

  // One of the warp's rows, from a column on.
  __device__ __forceinline__ Row row_at(int row, int column) const {
    const Point position = work_.corner + plan_.box.at(first_row_ + row);
    const Point pixel = position * plan_.axes.output_strides + work_.remainders;
    const bool exists = first_row_ + row < plan_.box.volume() && is_within(pixel, plan_.output.image.sizes);
    return {
        plan_.output.image.offset_of(pixel) + (first_channel_ + column) * plan_.output.image.channel_stride,
        exists ? columns_ - column : 0};
  }
  __device__ __forceinline__ Row own_row(int r, int column) const {
    return row_at(8 * r + cuda::lane_index() / kQuad, column);
  }
  __device__ __forceinline__ T* output() const { return static_cast<T*>(params_.output); }

  __device__ __forceinline__ void scale_and_add_bias() const {
    const Epilogue& epilogue = params_.epilogue;
    const auto alpha = epilogue.alpha.as<float>();
    if (alpha != 1) for_each([&](float& value, int, int) { value *= alpha; });
    if (epilogue.bias == nullptr) return;
#pragma unroll
    for (int c = 0; c < 2 * kGroups; ++c) {
      const float bias =
          epilogue.bias_of<T>(first_channel_ + ::min(lane_column() + column_of(c), columns_ - 1));
#pragma unroll
      for (int r = 0; r < kRows; ++r) at(r, c) += bias;
    }
  }

  __device__ __forceinline__ void add_prior() const {
    const auto beta = params_.epilogue.beta.as<float>();
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Row row = own_row(r, lane_column());
      const T* const prior = static_cast<const T*>(params_.epilogue.prior) + row.offset;
#pragma unroll
      for (int c = 0; c < 2 * kGroups; ++c) {
        const T value =
            column_of(c) < row.columns ? prior[column_of(c) * plan_.output.image.channel_stride] : T(0.0F);
        at(r, c) = fmaf(beta, cuda::widened(value), at(r, c));
      }
    }
    // The prior may be the output, which other lanes write.
    __syncwarp();
  }

  __device__ __forceinline__ void store_elements() const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Row row = own_row(r, lane_column());
#pragma unroll
      for (int c = 0; c < 2 * kGroups; ++c) {
        if (column_of(c) < row.columns)
          output()[row.offset + column_of(c) * plan_.output.image.channel_stride] = static_cast<T>(at(r, c));
      }
    }
  }

  __device__ __forceinline__ cuda::Pack<T, 2> pair_at(int r, int group) const {
    return cuda::narrow<T, 2>(&at(r, 2 * group));
  }

  __device__ __forceinline__ void to_panels(char* tile) const {
    constexpr int kRowBytes = output_row_bytes(kTile, sizeof(T));
    const unsigned first = matrix::swizzled(
        (first_row_ + cuda::lane_index() / kQuad) * kRowBytes + lane_column() * sizeof(T), kRowBytes);
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const int bytes = 8 * group * sizeof(T);
      char* const column = tile + bytes / kRowBytes * kTile.rows() * kRowBytes + (first ^ bytes % kRowBytes);
#pragma unroll
      for (int r = 0; r < kRows; ++r)
        *reinterpret_cast<cuda::Pack<T, 2>*>(column + 8 * r * kRowBytes) = pair_at(r, group);
    }
  }

  __device__ __forceinline__ void to_planar_panels(char* tile) const {
    constexpr int kRowBytes = matrix::kPanelRowBytes;
    constexpr bool kTransposes = sizeof(T) == 2;
    const int channel = kTransposes ? cuda::lane_index() / kQuad : lane_column();
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const unsigned bytes =
          (first_row_ + 8 * r + (kTransposes ? lane_column() : cuda::lane_index() / kQuad)) * sizeof(T);
      const auto place = [&](int c, int group) {
        return tile + (bytes / kRowBytes * kTile.columns + 8 * group) * kRowBytes +
               matrix::swizzled(c * kRowBytes + bytes % kRowBytes);
      };
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        if constexpr (kTransposes) {
          *reinterpret_cast<unsigned*>(place(channel, group)) = matrix::movmatrix(pair_at(r, group).unit[0]);
        } else {
          *reinterpret_cast<float*>(place(channel, group)) = at(r, 2 * group);
          *reinterpret_cast<float*>(place(channel + 1, group)) = at(r, 2 * group + 1);
        }
      }
    }
  }

  __device__ __forceinline__ void store_pairs() const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Row row = own_row(r, lane_column());
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        if (8 * group < row.columns) cuda::store_whole(output() + row.offset + 8 * group, pair_at(r, group));
      }
    }
  }

  __device__ __forceinline__ void store_along_channels() const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Row row = own_row(r, cuda::lane_index() % kQuad * kVector);
#pragma unroll
      for (int first = 0; first < kGroups; first += kQuad) {
        cuda::Pack<T, kVector> vector;
#pragma unroll
        for (int j = 0; j < kQuad; ++j) vector.unit[j] = pair_at(r, first + j).unit[0];
        matrix::transpose_in_quad(vector.unit);
        if (8 * first < row.columns) cuda::store_whole(output() + row.offset + 8 * first, vector);
      }
    }
  }

  // Each 8x8 block is transposed, and then each lane of a quad gets a channel of one block.
  __device__ __forceinline__ void store_along_pixels() const {
    constexpr int kDown = kRows < kQuad ? kRows : kQuad;
    constexpr int kAcross = kQuad / kDown;
#pragma unroll
    for (int r = 0; r < kRows; r += kDown) {
      const Row row = row_at(8 * (r + cuda::lane_index() % kDown),
                             cuda::lane_index() % kQuad / kDown * 8 + cuda::lane_index() / kQuad);
#pragma unroll
      for (int first = 0; first < kGroups; first += kAcross) {
        cuda::Pack<T, kVector> vector;
#pragma unroll
        for (int j = 0; j < kQuad; ++j)
          vector.unit[j] = matrix::movmatrix(pair_at(r + j % kDown, first + j / kDown).unit[0]);
        matrix::transpose_in_quad(vector.unit);
        if (8 * first < row.columns)
          cuda::store_whole(output() + row.offset + 8 * first * plan_.output.image.channel_stride, vector);
      }
    }
  }

  const FpropParams& params_;
  const FpropPlan& plan_;
  const FpropWork& work_;
  Sums& sums_;
  int first_row_;
  int first_channel_;
  int columns_;  // that the group has, from the tile's first
};

}  // namespace dnnshim::convolution::halo
