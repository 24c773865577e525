#pragma once

#include "core/for_each_constant.h"
#include "cuda/dependent_launch.cuh"
#include "cuda/thread_index.cuh"
#include "matrix/wgmma.cuh"
#include "ops/convolution/halo/kernels/cluster_sum.cuh"
#include "ops/convolution/halo/kernels/fprop_store.cuh"

namespace dnnshim::convolution::halo {

// Persistent blocks. For each chunk of channels a patch is loaded once, and a tile of the filter for each
// tap. A warpgroup waits for each batch of its products, and meanwhile the other's keep the tensor cores
// busy.
template <class T, Tile kTile>
class Fprop {
  static constexpr int kBlocks = kTile.blocks;
  static constexpr int kSize = sizeof(T);
  static constexpr int kBatchSlices = kBlocks > 2 || kBlocks* kTile.columns > 256 ? 2 : 4;

  static constexpr int kOutputRowBytes = output_row_bytes(kTile, kSize);

  using Sums = typename FpropStore<T, kTile>::Sums;

 public:
  __device__ __forceinline__ explicit Fprop(const FpropParams& params)
      : params_(params),
        plan_(params.plan),
        patches_(0, plan_.patch_stages),
        filters_(1, plan_.filter_stages),
        outputs_(2, 1) {}

  // By all threads.
  __device__ __forceinline__ void init() const {
    if (threadIdx.x == 0) {
      patches_.init((plan_.patch.uses_tma ? 1 : kFpropCopyWarps) * kWarpThreads, kConsumerThreads);
      filters_.init(1, kConsumerWarps);
      outputs_.init(kConsumerThreads, 1);
    }
    if (k_splits() > 1) ClusterSum(k_splits(), output_tile()).init(kTile);
  }

  __device__ __forceinline__ void produce(int warp) {
    if (warp == kFpropCopyWarps) {
      cuda::wait_for_previous_kernel();  // which gathers the filter, and touches nothing else
      for_each_work([&](const FpropWork& work) { load_filters(work); });
    } else if (warp == 0 || !plan_.patch.uses_tma) {
      for_each_work([&](const FpropWork& work) { load_patches(work); });
    } else if (warp == 1 && plan_.output.uses_tma) {
      for_each_work([&](const FpropWork& work) { store_by_tma(work); });
    }
  }

  __device__ __forceinline__ void consume(int warp) {
    // Where this lane's row for ldmatrix lies under the first tap. Rows past the box repeat its first.
    unsigned rows[kBlocks];
#pragma unroll
    for (int m = 0; m < kBlocks; ++m) {
      const int row = (warp * kBlocks + m) * kBlockRows + cuda::lane_index() % kBlockRows;
      const Point position = plan_.box.at(row < plan_.box.volume() ? row : 0);
      rows[m] = plan_.patch.box.index_of(position * plan_.axes.strides) * row_bytes() +
                cuda::lane_index() / kBlockRows * kVectorBytes;
      if (plan_.patch.is_planar) rows[m] = place_in_planes((warp * kBlocks + m) * kBlockRows);
    }
    for_each_work([&](const FpropWork& work) {
      Sums sums = {};
      for_each_chunk(work, [&](int channel) { add_chunk(sums, work, rows, channel); });
      if constexpr (can_split(kTile)) {
        if (k_splits() > 1 && !ClusterSum(k_splits(), output_tile()).add(sums[0], warp)) return;
      }
      finish(FpropStore<T, kTile>(params_, work, sums, warp));
    });
  }

 private:
  __device__ __forceinline__ int k_splits() const { return can_split(kTile) ? plan_.k_splits : 1; }
  __device__ __forceinline__ int row_bytes() const { return plan_.patch.row_bytes; }
  __device__ __forceinline__ bool is_transposed() const {
    return kSize == 2 && plan_.filter_form == FilterForm::transposed;
  }
  __device__ __forceinline__ char* patch_tile() const {
    return matrix::aligned_shared() + kBarrierBytes + patches_.stage() * plan_.patch_bytes;
  }
  __device__ __forceinline__ char* filter_tile() const {
    return matrix::aligned_shared() + kBarrierBytes + plan_.patch_stages * plan_.patch_bytes +
           filters_.stage() * plan_.filter_bytes;
  }
  __device__ __forceinline__ char* output_tile() const {
    return matrix::aligned_shared() + plan_.output_at();
  }

  // The offset of what this lane loads of a block's first slice, before the swizzle.
  __device__ __forceinline__ unsigned place_in_planes(int first_row) const {
    constexpr int kPixels = matrix::kPanelRowBytes / kSize;
    const int channel =
        kSize == 2 ? cuda::lane_index() / 16 * 8 + cuda::lane_index() % 8 : cuda::lane_index() % 4;
    const int pixel = (first_row < plan_.box.volume() ? first_row : 0) +
                      (kSize == 2 ? cuda::lane_index() / 8 % 2 * 8 : cuda::lane_index() / 4);
    return pixel / kPixels * kPixels * row_bytes() + channel * matrix::kPanelRowBytes +
           pixel % kPixels * kSize;
  }

  static __device__ __forceinline__ uint4 load_from_planes(unsigned first, int slice) {
    const unsigned address = first + slice * (matrix::kSliceBytes / kSize) * matrix::kPanelRowBytes;
    if constexpr (kSize == 2) return matrix::ldmatrix_x4_trans(address);
    // Eight pixels on, and four channels on, whose rows are swizzled otherwise.
    const unsigned later = (address + 4 * matrix::kPanelRowBytes) ^ 4 * kVectorBytes;
    const auto word = [](unsigned at) { return matrix::load_shared<unsigned>(at); };
    return {word(address), word(address ^ 8 * kSize), word(later), word(later ^ 8 * kSize)};
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_work(Visit visit) const {
#pragma unroll 1
    for (int index = static_cast<int>(blockIdx.x) / k_splits(); index < plan_.tiles;
         index += plan_.clusters.value())
      visit(FpropWork(plan_, index));
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_chunk(const FpropWork& work, Visit visit) const {
    const int channels = work.has_taps() ? plan_.patch.image.channels : 0;
    const int chunk_channels = row_bytes() / kSize;
    const int rank = static_cast<int>(blockIdx.x) & (k_splits() - 1);
#pragma unroll 1
    for (int channel = rank * chunk_channels; channel < channels; channel += k_splits() * chunk_channels)
      visit(channel);
  }

  __device__ __forceinline__ void finish(FpropStore<T, kTile> store) {
    store.apply_epilogue();
    if (!plan_.output.uses_tma) return store.to_global();
    if constexpr (kOutputRowBytes > 0) {
      outputs_.acquire();
      store.to_shared(output_tile());
      matrix::fence_async_proxy();
      outputs_.commit_by_thread();
    }
  }

  __device__ __forceinline__ void store_by_tma(const FpropWork& work) {
    const Patch& output = plan_.output;
    const auto store_panel = [&](int element, const Point& pixel, int column) {
      matrix::tma_store(output_tile() + element * kSize, params_.output_map,
                        coordinates_of(output, pixel, {work.group, work.first_column + column}));
    };
    outputs_.wait();
    if (cuda::lane_index() == 0) {
#pragma unroll 1
      for (int row = 0; output.is_planar && row < plan_.box.volume(); row += matrix::kPanelRowBytes / kSize)
        store_panel(row * kTile.columns, work.corner + plan_.box.at(row), 0);
#pragma unroll 1
      for (int column = 0; !output.is_planar && column < kTile.columns; column += output.row_bytes / kSize)
        store_panel(column * kTile.rows(), work.corner, column);
      matrix::wait_for_bulk_reads();
    }
    outputs_.release();
  }

  __device__ __forceinline__ void load_patches(const FpropWork& work) {
    const Point corner =
        work.corner * plan_.axes.strides + Point{-work.axis(0).pad, -work.axis(1).pad, -work.axis(2).pad, 0};
    for_each_chunk(work, [&](int channel) {
      patches_.acquire();
      if (!plan_.patch.uses_tma) {
        copy_patch<T, matrix::kPanelRowBytes / kSize>(patch_tile(), plan_.patch, params_.image, corner,
                                                      {work.group, channel}, static_cast<int>(threadIdx.x),
                                                      kFpropCopyWarps * kWarpThreads);
      } else if (cuda::lane_index() == 0 && plan_.patch.is_planar) {
        start_planes<T>(patch_tile(), plan_.patch, params_.image_map, corner, {work.group, channel},
                        patches_.barrier());
      } else if (cuda::lane_index() == 0) {
        start_patch(patch_tile(), plan_.patch, params_.image_map, corner, {work.group, channel},
                    patches_.barrier());
      }
      patches_.commit_by_thread();
    });
  }

  __device__ __forceinline__ void load_filters(const FpropWork& work) {
    const int first_tap = work.axis(0).first_tap + work.axis(1).first_tap + work.axis(2).first_tap;
    for_each_chunk(work, [&](int channel) {
      work.for_each_tap(first_tap, plan_.axes.tap_steps, [&](int tap) {
        filters_.acquire();
        if (cuda::lane_index() == 0) start_filter(work, channel, tap);
        filters_.commit();
      });
    });
  }

  __device__ __forceinline__ void start_filter(const FpropWork& work, int channel, int tap) const {
    const auto start = [&](int first_column, int columns, const matrix::Coordinates& corner) {
      matrix::expect_bytes(filters_.barrier(), columns * row_bytes());
      matrix::tma_load(filter_tile() + first_column * row_bytes(), params_.filter_map, corner,
                       filters_.barrier());
    };
    if (!is_transposed())
      return start(0, plan_.loaded_columns(), {channel, work.first_column, tap, work.group, 0});
    constexpr int kPanelColumns = matrix::kPanelRowBytes / kSize;
#pragma unroll
    for (int column = 0; column < kTile.columns; column += kPanelColumns)
      start(column, kPanelColumns, {work.first_column + column, channel, tap, work.group, 0});
  }

  __device__ __forceinline__ void add_chunk(Sums& sums, const FpropWork& work,
                                            const unsigned (&rows)[kBlocks], int channel) {
    const int bytes = ::min((plan_.patch.image.channels - channel) * kSize, row_bytes());
    const int slices = (bytes + matrix::kSliceBytes - 1) / matrix::kSliceBytes;
    const Box& pixels = plan_.patch.box;
    const Point steps = plan_.axes.dilations * Point{row_bytes(), row_bytes() * pixels.side(0),
                                                     row_bytes() * pixels.side(0) * pixels.side(1), 0};
    const int swizzle_bytes = plan_.patch.is_planar ? matrix::kPanelRowBytes : row_bytes();
    patches_.wait();
    work.for_each_tap(static_cast<int>(matrix::shared_address(patch_tile())), steps, [&](int first_pixel) {
      unsigned addresses[kBlocks];
#pragma unroll
      for (int m = 0; m < kBlocks; ++m) addresses[m] = matrix::swizzled(first_pixel + rows[m], swizzle_bytes);
      filters_.wait();
      const unsigned filter = matrix::shared_address(filter_tile());
      if (!is_transposed()) {
        add_tap(sums, addresses, matrix::SharedOperand<false>(filter, kTile.columns, row_bytes()), slices);
      } else if constexpr (kSize == 2) {
        add_tap(sums, addresses, matrix::SharedOperand<true>(filter, row_bytes() / kSize), slices);
      }
      filters_.release();
    });
    patches_.release_by_thread();
  }

  template <class Operand>
  __device__ __forceinline__ void add_tap(Sums& sums, const unsigned (&addresses)[kBlocks],
                                          const Operand& filter, int slices) const {
    if (slices == matrix::kPanelSlices && kBatchSlices == matrix::kPanelSlices)
      return add_slices<0, kBatchSlices>(sums, addresses, filter);
    slices == 1 ? add_slices<0, 1>(sums, addresses, filter) : add_slices<0, 2>(sums, addresses, filter);
    if (slices == 3) add_slices<2, 1>(sums, addresses, filter);
    if (slices == 4 && kBatchSlices == 2) add_slices<2, 2>(sums, addresses, filter);
  }

  template <int kFirst, int kCount, bool kIsTransposed>
  __device__ __forceinline__ void add_slices(Sums& sums, const unsigned (&addresses)[kBlocks],
                                             const matrix::SharedOperand<kIsTransposed>& filter) const {
    uint4 pixels[kCount][kBlocks];
    const auto load_pixels = [&](auto load) {
#pragma unroll
      for (int k = 0; k < kCount * kBlocks; ++k)
        pixels[k / kBlocks][k % kBlocks] = load(addresses[k % kBlocks], kFirst + k / kBlocks);
    };
    if (plan_.patch.is_planar) {
      load_pixels([](unsigned first, int slice) { return load_from_planes(first, slice); });
    } else {
      load_pixels(
          [](unsigned first, int slice) { return matrix::ldmatrix_x4(first ^ slice * matrix::kSliceBytes); });
    }
    matrix::pin(sums);
    matrix::start_wgmma_batch();
#pragma unroll
    for (int s = 0; s < kCount; ++s) {
#pragma unroll
      for (int m = 0; m < kBlocks; ++m)
        matrix::wgmma<T, kIsTransposed>(sums[m], pixels[s][m], filter.slice(kFirst + s), true);
    }
    matrix::end_wgmma_batch();
    matrix::wait_for_wgmma_batches<0>();
    matrix::pin(sums);
  }

  const FpropParams& params_;
  const FpropPlan& plan_;
  matrix::Pipeline patches_;
  matrix::Pipeline filters_;
  matrix::Pipeline outputs_;  // which the consumers fill
};

template <class T, int kBlocks, int kColumns>
__global__ __launch_bounds__(kThreads, 1) void halo_fprop(const __grid_constant__ FpropParams params) {
  constexpr Tile kTile{kBlocks, kColumns};
  Fprop<T, kTile> block(params);
  block.init();
  matrix::specialize_warps<kConsumers, 88>([&](int warp) { block.produce(warp); },
                                           [&](int warp) { block.consume(warp); });
}

// The filter is in the workspace, if it is gathered.
template <class T, class Launcher>
Status launch_with(Launcher& launcher, const Problem& problem, const FpropPlan& plan,
                   const Operands& operands, void* workspace) {
  FpropParams params{{},
                     {},
                     {},
                     plan,
                     operands.tensors[problem.output() == kResult ? kImage : kResult],
                     operands.output,
                     {problem, operands}};
  if (!is_aligned(operands.output)) params.plan.vectors = Vectors::none, params.plan.output.uses_tma = false;
  if (params.plan.output.uses_tma) {
    matrix::TensorBox box = plan.output.tensor_box(problem.type, operands.output);
    box.rounds_f32 = false;
    DNNSHIM_TRY(matrix::encode(box, params.output_map));
  }
  if (plan.patch.uses_tma)
    DNNSHIM_TRY(matrix::encode(plan.patch.tensor_box(problem.type, params.image), params.image_map));
  const void* filter = plan.filter_form == FilterForm::gathered ? workspace : operands.tensors[kFilter];
  DNNSHIM_TRY(matrix::encode(filter_box(problem, plan, filter), params.filter_map));
  for_each_constant<kFpropTiles>([&]<Tile kTile>() {
    if (plan.tile == kTile)
      launcher.template run<halo_fprop<T, kTile.blocks, kTile.columns>>(
          plan.clusters.value() * plan.k_splits, kThreads, plan.shared_bytes(), params,
          plan.filter_form == FilterForm::gathered, plan.k_splits);
  });
  return launcher.status();
}

}  // namespace dnnshim::convolution::halo
