#pragma once

#include "core/for_each_constant.h"
#include "cuda/dependent_launch.cuh"
#include "cuda/thread_index.cuh"
#include "matrix/copy.cuh"
#include "matrix/quad.cuh"
#include "matrix/wgmma.cuh"
#include "ops/convolution/halo/kernels/load_patch.cuh"
#include "ops/convolution/halo/wgrad.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution::halo {

struct WgradParams {
  matrix::TensorMap x_map;
  matrix::TensorMap dy_map;
  WgradPlan plan;
  const void* x;
  const void* dy;
  float* partials;
};

// A block sums one tile over every `splits`th box. Positions outside dy read zeros in place of x, so that an
// infinity reaches only the taps that meet it.
template <class T, Tile kTile>
class Wgrad {
  static constexpr int kBlocks = kTile.blocks;
  static constexpr int kSize = sizeof(T);
  static constexpr bool kIsTf32 = kSize == sizeof(float);
  static constexpr int kSlicePositions = matrix::kSliceBytes / kSize;
  static constexpr int kPanelElements = matrix::kPanelRowBytes / kSize;
  static constexpr int kQuad = matrix::kQuadLanes;
  static constexpr bool kLoadsAhead = kBlocks * kTile.columns < 320;
  static constexpr unsigned kOutside = 1 << 24;  // as an offset, it lies past the zeros

  using Sums = float[kBlocks][kTile.columns / 8][4];
  using Fragments = uint4[kBlocks];

  // The positions that a lane loads for a slice, and their addresses.
  static constexpr int kLanePositions = kIsTf32 ? 2 : 1;
  struct Addresses {
    unsigned of[kBlocks][kLanePositions];
  };

 public:
  __device__ __forceinline__ explicit Wgrad(const WgradParams& params)
      : params_(params), plan_(params.plan), stages_(0, plan_.stages) {
    const auto [after_taps, tap_box] = plan_.tap_box_count.divmod(static_cast<int>(blockIdx.x));
    const auto [after_channels, channel_tile] = plan_.channel_tiles.divmod(after_taps);
    const auto [after_columns, column_tile] = plan_.column_tiles.divmod(after_channels);
    const auto [split, group] = plan_.groups.divmod(after_columns);
    first_tap_ = corner_of(plan_.tap_boxes, tap_box, plan_.taps);
    first_channel_ = channel_tile * plan_.tap_units.value() * kBlockRows;
    first_filter_ = column_tile * kTile.columns;
    group_ = group;
    split_ = split;
  }

  // By all threads. Nothing writes the zeros again, nor the rows that pad a box of dy.
  __device__ __forceinline__ void init() const {
    if (threadIdx.x == 0) stages_.init(matrix::kWarpgroupThreads, kConsumerThreads);
    for (int at = kBarrierBytes + static_cast<int>(threadIdx.x) * kVectorBytes; at < plan_.shared_bytes();
         at += kThreads * kVectorBytes)
      *reinterpret_cast<uint4*>(matrix::aligned_shared() + at) = {0, 0, 0, 0};
    matrix::fence_async_proxy();
  }

  __device__ __forceinline__ void produce() {
#pragma unroll 1
    for (int box = split_; box < plan_.boxes.volume(); box += plan_.splits) {
      const Point corner = corner_of(plan_.boxes, box, plan_.box);
      stages_.acquire();
      load_x(corner * plan_.strides + first_tap_ * plan_.dilations +
             Point{-plan_.pads[0] - lead(), -plan_.pads[1], -plan_.pads[2], 0});
      load_dy(corner);
#pragma unroll 1
      for (int position = thread(); position < plan_.depth; position += matrix::kWarpgroupThreads) {
        const Point at = plan_.box.at(position);
        const bool exists = position < plan_.box.volume() && is_within(corner + at, plan_.dy.image.sizes);
        offsets()[position] = exists ? offset_of_pixel(at * plan_.strides) : kOutside;
      }
      if (!uses_tma(plan_.dy)) matrix::fence_async_proxy();
      stages_.commit_by_thread();
    }
  }

  __device__ __forceinline__ void consume(int warp) {
    unsigned units[kBlocks];
#pragma unroll
    for (int m = 0; m < kBlocks; ++m) units[m] = offset_of_unit(warp * kBlocks + m);
    Sums sums = {};
#pragma unroll 1
    for (int box = split_; box < plan_.boxes.volume(); box += plan_.splits) {
      stages_.wait();
      add_box(sums, units);
      stages_.release_by_thread();
    }
#pragma unroll
    for (int m = 0; m < kBlocks; ++m) {
      const int unit = warp * kBlocks + m;
      if (plan_.adds_to_partials)
        for_each_partial(sums[m], unit, [](float& sum, float& partial) { sum += partial; });
      for_each_partial(sums[m], unit, [](float& sum, float& partial) { partial = sum; });
    }
  }

 private:
  static __device__ __forceinline__ int thread() { return static_cast<int>(threadIdx.x); }

  __device__ __forceinline__ bool uses_tma(const Patch& patch) const {
    return needs_tma(kTile) || kIsTf32 || patch.uses_tma;
  }

  // The pixels that a planar patch has before the first tap's, so that it starts at a whole vector.
  __device__ __forceinline__ int lead() const {
    return kIsTf32 ? (first_tap_[0] * plan_.dilations[0] - plan_.pads[0]) & (kVectorBytes / kSize - 1) : 0;
  }

  __device__ __forceinline__ int offset_of_pixel(const Point& pixel) const {
    return plan_.x.box.index_of(pixel) * plan_.x.row_bytes -
           (kIsTf32 ? pixel[0] * (plan_.x.row_bytes - kSize) : 0);
  }

  __device__ __forceinline__ char* dy_tile() const {
    return matrix::aligned_shared() + kBarrierBytes + stages_.stage() * plan_.stage_bytes;
  }
  __device__ __forceinline__ char* x_chunk(int chunk) const {
    return dy_tile() + plan_.dy_bytes + chunk * plan_.chunk_bytes;
  }
  __device__ __forceinline__ unsigned* offsets() const {
    return reinterpret_cast<unsigned*>(x_chunk(plan_.chunks));
  }

  __device__ __forceinline__ void load(char* target, const Patch& patch, const matrix::TensorMap& map,
                                       const void* data, const Point& corner, int channel) const {
    if (!uses_tma(patch)) {
      copy_patch<T, kWgradCopyBatch>(target, patch, data, corner, {group_, channel}, thread(),
                                     matrix::kWarpgroupThreads);
    } else if (thread() == 0) {
      start_patch(target, patch, map, corner, {group_, channel}, stages_.barrier());
    }
  }

  __device__ __forceinline__ void load_x(const Point& corner) const {
#pragma unroll 1
    for (int chunk = 0; chunk < plan_.chunks; ++chunk)
      load(x_chunk(chunk), plan_.x, params_.x_map, params_.x, corner,
           first_channel_ + chunk * plan_.x.row_bytes / kSize);
  }

  __device__ __forceinline__ void load_dy(const Point& corner) const {
#pragma unroll 1
    for (int column = 0; column < kTile.columns; column += kIsTf32 ? kTile.columns : kPanelElements)
      load(dy_tile() + column * kSize * plan_.depth, plan_.dy, params_.dy_map, params_.dy, corner,
           first_filter_ + column);
  }

  // In TF32 each row of the box is a panel.
  __device__ __forceinline__ matrix::Descriptor dy_slice(int slice) const {
    const unsigned first = matrix::shared_address(dy_tile());
    if constexpr (!kIsTf32) return matrix::SharedOperand<true>(first, plan_.depth).slice(slice);
    const int row_bytes = plan_.box.side(0) * kSize;
    const int bytes = slice * matrix::kSliceBytes;
    return matrix::SharedOperand<false>(
               first + (bytes & -row_bytes) * kTile.columns + (bytes & (row_bytes - 1)), kTile.columns,
               row_bytes)
        .slice(0);
  }

  // From a position's first pixel to what this lane loads of a unit. Units past the tile's repeat its first.
  __device__ __forceinline__ unsigned offset_of_unit(int unit) const {
    const auto [tap, slice] =
        plan_.tap_units.divmod(unit < plan_.taps.volume() * plan_.tap_units.value() ? unit : 0);
    const int pixel = offset_of_pixel(plan_.taps.at(tap) * plan_.dilations);
    if constexpr (kIsTf32)
      return pixel + lead() * kSize +
             (slice * kBlockRows + cuda::lane_index() / kQuad) * plan_.channel_bytes();
    const int bytes = slice * kBlockRows * kSize;
    return pixel + bytes / matrix::kPanelRowBytes * plan_.chunk_bytes + bytes % matrix::kPanelRowBytes +
           cuda::lane_index() / 8 % 2 * kVectorBytes;
  }

  __device__ __forceinline__ Addresses locate(const unsigned (&units)[kBlocks], int slice) const {
    const unsigned first = matrix::shared_address(x_chunk(0));
    const unsigned zeros = matrix::shared_address(matrix::aligned_shared()) + plan_.zeros_at();
    const unsigned* const positions =
        offsets() + slice * kSlicePositions +
        (kIsTf32 ? cuda::lane_index() % kQuad : cuda::lane_index() % 8 + cuda::lane_index() / 16 * 8);
    Addresses addresses;
#pragma unroll
    for (int p = 0; p < kLanePositions; ++p) {
#pragma unroll
      for (int m = 0; m < kBlocks; ++m) {
        const unsigned address = first + positions[p * kQuad] + units[m];
        addresses.of[m][p] = ::min(kIsTf32 ? address : matrix::swizzled(address, plan_.x.row_bytes), zeros);
      }
    }
    return addresses;
  }

  __device__ __forceinline__ void load_fragments(Fragments& fragments, const Addresses& addresses) const {
#pragma unroll
    for (int m = 0; m < kBlocks; ++m) {
      const auto& at = addresses.of[m];
      if constexpr (kIsTf32) {
        const auto word = [&](int p, int channel) {
          return matrix::load_shared<unsigned>(at[p] + channel * plan_.channel_bytes());
        };
        fragments[m] = {word(0, 0), word(0, 8), word(1, 0), word(1, 8)};
      } else {
        fragments[m] = matrix::ldmatrix_x4_trans(at[0]);
      }
    }
  }

  // While a slice is multiplied, the next one's fragments are loaded, or for lack of registers only located.
  __device__ __forceinline__ void add_box(Sums& sums, const unsigned (&units)[kBlocks]) const {
    const int slices = plan_.depth / kSlicePositions;
    const auto add_slice = [&](int slice, Fragments& fragments, auto meanwhile) {
      const matrix::Descriptor dy = dy_slice(slice);
      matrix::pin(sums);
      matrix::pin(fragments);
      matrix::start_wgmma_batch();
#pragma unroll
      for (int m = 0; m < kBlocks; ++m) matrix::wgmma<T, !kIsTf32>(sums[m], fragments[m], dy, true);
      matrix::end_wgmma_batch();
      meanwhile();
      matrix::wait_for_wgmma_batches<0>();
      matrix::pin(sums);
    };
    Fragments even;
    if constexpr (kLoadsAhead) {
      load_fragments(even, locate(units, 0));
#pragma unroll 1
      for (int slice = 0; slice < slices; slice += 2) {
        Fragments odd;
        add_slice(slice, even, [&] { load_fragments(odd, locate(units, slice + 1)); });
        add_slice(slice + 1, odd, [&] { load_fragments(even, locate(units, ::min(slice + 2, slices - 1))); });
      }
    } else {
      Addresses addresses = locate(units, 0);
#pragma unroll 1
      for (int slice = 0; slice < slices; ++slice) {
        load_fragments(even, addresses);
        add_slice(slice, even, [&] {
          addresses = locate(units, ::min(slice + 1, slices - 1));
          matrix::pin(addresses.of);
        });
      }
    }
  }

  // Calls visit(sum, its place in the workspace).
  template <class Visit>
  __device__ __forceinline__ void for_each_partial(float (&sums)[kTile.columns / 8][4], int unit,
                                                   Visit visit) const {
    const auto [tap_in_box, slice] = plan_.tap_units.divmod(unit);
    const Point tap = first_tap_ + plan_.taps.at(tap_in_box);
    if (!is_within(tap, plan_.window)) return;
    const int channels = plan_.x.image.channels;
    const int filters = plan_.dy.image.channels;
    const int channel = first_channel_ + slice * kBlockRows + cuda::lane_index() / kQuad;
    const int filter = first_filter_ + cuda::lane_index() % kQuad * 2;
    const std::int64_t filter_stride = channels * plan_.window[0] * plan_.window[1] * plan_.window[2];
    float* const first =
        params_.partials +
        ((split_ * plan_.groups.value() + group_) * std::int64_t{filters} + filter) * filter_stride +
        ((tap[2] * plan_.window[1] + tap[1]) * plan_.window[0] + tap[0]) * channels + channel;
#pragma unroll
    for (int n = 0; n < kTile.columns / 8; ++n) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (filter + 8 * n + i % 2 < filters && channel + i / 2 * 8 < channels)
          visit(sums[n][i], first[(8 * n + i % 2) * filter_stride + i / 2 * 8]);
      }
    }
  }

  const WgradParams& params_;
  const WgradPlan& plan_;
  matrix::Pipeline stages_;
  Point first_tap_;
  int first_channel_;
  int first_filter_;
  int group_;
  int split_;
};

template <class T, int kBlocks, int kColumns>
__global__ __launch_bounds__(kThreads, 1) void halo_wgrad(const __grid_constant__ WgradParams params) {
  constexpr Tile kTile{kBlocks, kColumns};
  Wgrad<T, kTile>(params).init();
  cuda::wait_for_previous_kernel();
  matrix::specialize_warps<kConsumers, needs_tma(kTile) ? 24
                                       : sizeof(T) == 2 ? 56
                                                        : 40>(
      [&](int) { Wgrad<T, kTile>(params).produce(); },
      [&](int warp) { Wgrad<T, kTile>(params).consume(warp); });
}

// Writes the splits' sums to the workspace.
template <class T, class Launcher>
Status launch_with(Launcher& launcher, const Problem& problem, const WgradPlan& plan,
                   const Operands& operands, void* workspace) {
  WgradParams params{
      {}, {}, plan, operands.tensors[kImage], operands.tensors[kResult], static_cast<float*>(workspace)};
  const auto box_of = [&](const Patch& patch, const void* data, bool is_swizzled) {
    return patch.is_planar ? patch.planar_box(problem.type, data, is_swizzled)
                           : patch.tensor_box(problem.type, data);
  };
  if (plan.x.uses_tma) DNNSHIM_TRY(matrix::encode(box_of(plan.x, params.x, false), params.x_map));
  if (plan.dy.uses_tma) DNNSHIM_TRY(matrix::encode(box_of(plan.dy, params.dy, true), params.dy_map));
  for_each_constant<kWgradTiles>([&]<Tile kTile>() {
    if (plan.tile == kTile)
      launcher.template run<halo_wgrad<T, kTile.blocks, kTile.columns>>(
          plan.blocks, kThreads, plan.shared_bytes(), params, plan.inputs.gathered_bytes() > 0);
  });
  return launcher.status();
}

}  // namespace dnnshim::convolution::halo
