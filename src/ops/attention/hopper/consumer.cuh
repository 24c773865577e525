#pragma once

#include "matrix/wgmma.cuh"
#include "ops/attention/hopper/block.cuh"
#include "ops/attention/kernels/scores.cuh"

namespace dnnshim::attention::hopper {

// Straight from registers, so that no tile is held up. A row that is not valid may hold anything.
template <class T, int kRows, int kWidth>
__device__ __forceinline__ void store_fragment_row(Fragment<T, kRows, kWidth>& output, int r, T* row,
                                                   int width, float factor, bool is_valid) {
#pragma unroll
  for (int first = 0; first < kWidth / kChunk; first += kQuadLanes) {
    cuda::Pack<T, kChunk> vector;
#pragma unroll
    for (int j = 0; j < kQuadLanes; ++j) {
      const float pair[] = {output.at(r, 2 * (first + j)) * factor,
                            output.at(r, 2 * (first + j) + 1) * factor};
      vector.unit[j] = is_valid ? cuda::narrow<T, 2>(pair).unit[0] : 0;
    }
    matrix::transpose_in_quad(vector.unit);
    const int column = (first + lane_index() % kQuadLanes) * kChunk;
    if (column < width) cuda::store_whole(row + column, vector);
  }
}

// What a consumer warp does in both passes. It has 16 rows of each tile.
template <class T, Config kConfig>
class Consumer {
 protected:
  static constexpr int kWarpRows = matrix::kWarpgroupRows / matrix::kWarpgroupWarps;
  static constexpr int kColumns = kConfig.columns();
  static constexpr int kSliceColumns = matrix::kSliceBytes / kElementBytes;

  using WarpScores = Scores<T, kWarpRows, kColumns, kConfig.is_by_key()>;
  using Products = Fragment<T, kWarpRows, kColumns>;
  using Output = Fragment<T, kWarpRows, kConfig.width>;
  static constexpr int kLaneRows = Output::kLaneRows;

  // Products in T, as the left operand of the next.
  struct Rounded {
    uint4 slices[kColumns / kSliceColumns];

    __device__ __forceinline__ void set(const Products& products) {
#pragma unroll
      for (int s = 0; s < kColumns / kSliceColumns; ++s)
        slices[s] = products.left_operand(0, s * kSliceColumns);
    }
  };

  __device__ __forceinline__ Consumer(const Params& params, Shared<T, kConfig>& shared,
                                      const Work<kConfig>& work, int warp)
      : arguments_(params.arguments),
        problem_(params.arguments.problem),
        shared_(shared),
        work_(work),
        warp_(warp) {}

  __device__ __forceinline__ int warpgroup() const { return warp_ / matrix::kWarpgroupWarps; }
  __device__ __forceinline__ int warp_row() const { return warp_ * kWarpRows; }
  __device__ __forceinline__ int row_of(int r) const { return work_.first_row + warp_row() + Output::row(r); }

  // Whether the masks leave the warpgroup any of a tile.
  __device__ __forceinline__ bool has_part_in(int column) const {
    const int first = work_.first_row + warpgroup() * matrix::kWarpgroupRows;
    return work_.band.touches(first, first + matrix::kWarpgroupRows - 1, {column, column + kColumns});
  }

  // Left to themselves the warpgroups fall into step, and all want the same unit at once.
  static constexpr int kTurnThreads = 2 * matrix::kWarpgroupThreads;
  static __device__ __forceinline__ void offer_first_turn(int warp) {
    if (warp / matrix::kWarpgroupWarps == kConfig.consumers - 1) matrix::arrive_named(0, kTurnThreads);
  }
  __device__ __forceinline__ void take_turn() const { matrix::sync_named(warpgroup(), kTurnThreads); }
  __device__ __forceinline__ void pass_turn() const {
    matrix::arrive_named((warpgroup() + 1) % kConfig.consumers, kTurnThreads);
  }

  __device__ __forceinline__ WarpScores scores_at(int head, int column) const {
    return {arguments_,
            work_.sequence,
            {work_.batch, head, work_.first_row + warp_row(), column, {}},
            Uninitialized()};
  }

  // Starts a batch: the dot products of the first kept and streamed tiles, or of the second.
  __device__ __forceinline__ void start_dot_products(Products& products, int which) const {
    const matrix::SharedOperand<false> kept(matrix::shared_address(shared_.kept_tile(which)) +
                                                warpgroup() * matrix::kWarpgroupRows * matrix::kPanelRowBytes,
                                            kConfig.rows());
    const matrix::SharedOperand<false> streamed(matrix::shared_address(shared_.streamed_tile(which)),
                                                kColumns);
    matrix::start_wgmma_batch();
#pragma unroll
    for (int s = 0; s < kConfig.width / kSliceColumns; ++s)
      matrix::wgmma<T, false>(products.values[0], kept.slice(s), streamed.slice(s), s > 0);
    matrix::end_wgmma_batch();
  }

  // Starts a batch: output += left * a streamed tile.
  __device__ __forceinline__ void start_product(Output& output, Rounded& left, int which) const {
    const matrix::SharedOperand<true> streamed(matrix::shared_address(shared_.streamed_tile(which)),
                                               kColumns);
    matrix::pin(left.slices);
    matrix::pin(output.values);
    matrix::start_wgmma_batch();
#pragma unroll
    for (int s = 0; s < kColumns / kSliceColumns; ++s)
      matrix::wgmma<T, true>(output.values[0], left.slices[s], streamed.slice(s), true);
    matrix::end_wgmma_batch();
  }

  // Leaves the last kPending batches running.
  template <int kPending, class Sums>
  static __device__ __forceinline__ void wait_for(Sums& sums) {
    matrix::wait_for_wgmma_batches<kPending>();
    matrix::pin(sums.values);
  }

  // ptxas would move the next wait for a batch above the exponentials, which then overlap nothing. It moves
  // none across a loop, and this one ends at once, as the stage is still held.
  __device__ __forceinline__ void finish_weights(WarpScores& weights) const {
    matrix::pin(weights.values);
    shared_.seconds.wait();
  }

  __device__ __forceinline__ void scale_and_add(WarpScores& scores) const {
    const int pitch = problem_.tensors[kBias].row_stride == 0 ? 0 : kConfig.bias_pitch();
    scores.scale_and_add(shared_.bias_tile() + warp_row() * (kConfig.is_by_key() ? 1 : pitch), pitch);
  }

  __device__ __forceinline__ void store_row(Output& output, int r, Port port, float factor,
                                            bool is_valid) const {
    const Tensor& tensor = problem_.tensors[port];
    const int head =
        kConfig.is_by_key() ? arguments_.key_group.divmod(work_.first_head).quotient : work_.first_head;
    T* const row = static_cast<T*>(tensor.data) + work_.batch * tensor.batch_stride +
                   head * tensor.head_stride + std::int64_t{row_of(r)} * tensor.row_stride;
    const int width =
        row_of(r) < (kConfig.is_by_key() ? problem_.keys : problem_.queries) ? problem_.width_of(port) : 0;
    store_fragment_row(output, r, row, width, factor, is_valid);
  }

  const Arguments& arguments_;
  const Problem& problem_;
  Shared<T, kConfig>& shared_;
  const Work<kConfig>& work_;
  int warp_;
};

}  // namespace dnnshim::attention::hopper
