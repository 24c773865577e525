#pragma once

#include "core/for_each_constant.h"
#include "cuda/thread_index.cuh"
#include "matrix/copy.cuh"
#include "matrix/mma.cuh"
#include "ops/convolution/epilogue.cuh"
#include "ops/convolution/integer/plan.h"

namespace dnnshim::convolution::integer {

struct Call {
  Plan plan;
  Problem problem;
  Operands operands;
  Epilogue epilogue;
};

// Four warps down and two across. The next stage goes through registers, since Turing has no cp.async.
template <int kColumns, int kLoadBytes>
class BlockTile {
  static constexpr int kWarpRows = 32;
  static constexpr int kWarpColumns = kColumns / 2;
  static constexpr int kLaneColumns = kWarpColumns / 4;
  static constexpr int kRowVectors = kTileDepth / kVectorBytes;
  static constexpr int kRowsAtOnce = kThreads / kRowVectors;
  static constexpr int kImageLoads = kTileRows / kRowsAtOnce;
  static constexpr int kLoads = kImageLoads + kColumns / kRowsAtOnce;
  static constexpr int kPitch = Plan::kPitch;

  using Piece = cuda::detail::Word<kLoadBytes>;

  // The image's number, and then one for each axis.
  using Position = std::array<std::int64_t, 1 + kMaxAxes>;

 public:
  __device__ __forceinline__ BlockTile(const Call& call, std::int64_t tile)
      : call_(call),
        problem_(call.problem),
        group_filters_(problem_.filters / problem_.groups),
        first_column_(tile % call.plan.column_tiles * kColumns),
        group_(tile / call.plan.column_tiles % problem_.groups),
        first_row_(tile / call.plan.column_tiles / problem_.groups * kTileRows) {}

  __device__ __forceinline__ void run() {
    find_sources();
    load(0);
    for (int first = 0, stage = 0; first < call_.plan.depth; first += kTileDepth, stage ^= 1) {
      char* const rows = cuda::dynamic_shared<char>() + stage * (kTileRows + kColumns) * kPitch;
#pragma unroll
      for (int i = 0; i < kLoads; ++i)
        *reinterpret_cast<uint4*>(rows + loaded_row(i) * kPitch + loaded_byte()) = loaded_[i];
      __syncthreads();
      if (first + kTileDepth < call_.plan.depth) load(first + kTileDepth);
      multiply(matrix::shared_address(rows));
    }
    problem_.has_f32_result ? store<float>() : store<std::int8_t>();
  }

 private:
  static __device__ int loaded_row(int i) {
    return static_cast<int>(threadIdx.x) / kRowVectors + i * kRowsAtOnce;
  }
  static __device__ int loaded_byte() { return static_cast<int>(threadIdx.x) % kRowVectors * kVectorBytes; }
  static __device__ int warp_row() { return cuda::warp_index() / 2 * kWarpRows; }
  static __device__ int warp_column() { return cuda::warp_index() % 2 * kWarpColumns; }

  // Filters take the tile's columns in an order that leaves each lane with neighbours to store.
  static __device__ int filter_in(int column) {
    const int within = column % kWarpColumns;
    return column - within + within % 8 / 2 * kLaneColumns + within / 8 * 2 + within % 2;
  }

  __device__ __forceinline__ Position position_of(std::int64_t row) const {
    Position position;
#pragma unroll
    for (int a = kMaxAxes - 1; a >= 0; --a) {
      const std::int64_t size = problem_.axes[a].result_size();
      position[1 + a] = row % size;
      row /= size;
    }
    position[0] = row;
    return position;
  }

  __device__ __forceinline__ void find_sources() {
    const auto& [image, filter, result] = problem_.strides;
#pragma unroll
    for (int i = 0; i < kImageLoads; ++i) {
      const Position position = position_of(first_row_ + loaded_row(i));
      const auto* x = static_cast<const char*>(call_.operands.tensors[kImage]);
      sources_[i] = position[0] >= problem_.batch
                        ? nullptr
                        : x + position[0] * image[0] + group_ * call_.plan.channels.value() * image[1];
#pragma unroll
      for (int a = 0; a < kMaxAxes; ++a)
        starts_[i][a] = position[1 + a] * problem_.axes[a].stride - problem_.axes[a].pad_before;
    }
#pragma unroll
    for (int i = kImageLoads; i < kLoads; ++i) {
      const std::int64_t column = first_column_ + filter_in(loaded_row(i) - kTileRows);
      const auto* w = static_cast<const char*>(call_.operands.tensors[kFilter]);
      sources_[i] = column >= group_filters_ ? nullptr : w + (group_ * group_filters_ + column) * filter[0];
    }
  }

  __device__ __forceinline__ void load(int first) {
    constexpr int kPieces = kVectorBytes / kLoadBytes;
    Piece pieces[kLoads][kPieces] = {};
#pragma unroll
    for (int p = 0; p < kPieces; ++p) {
      const int term = first + loaded_byte() + p * kLoadBytes;
      if (term < call_.plan.depth) load_term(term, [&](int i, Piece piece) { pieces[i][p] = piece; });
    }
    memcpy(loaded_, pieces, sizeof loaded_);
  }

  template <class Keep>
  __device__ __forceinline__ void load_term(int term, Keep keep) const {
    const auto& [image, filter, result] = problem_.strides;
    auto [tap, channel] = call_.plan.channels.divmod(term);
    std::int64_t in_filter = channel * filter[1];
    std::int64_t reaches[kMaxAxes];
#pragma unroll
    for (int a = kMaxAxes - 1; a >= 0; --a) {
      const auto [rest, at] = call_.plan.windows[a].divmod(tap);
      tap = rest;
      in_filter += at * filter[2 + a];
      reaches[a] =
          (problem_.flips_filter ? problem_.axes[a].window - 1 - at : at) * problem_.axes[a].dilation;
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      std::int64_t offset = i < kImageLoads ? channel * image[1] : in_filter;
      bool exists = sources_[i] != nullptr;
#pragma unroll
      for (int a = 0; a < kMaxAxes && i < kImageLoads; ++a) {
        const std::int64_t at = starts_[i][a] + reaches[a];
        exists = exists && at >= 0 && at < problem_.axes[a].size;
        offset += exists ? at * image[2 + a] : 0;
      }
      if (exists) keep(i, *reinterpret_cast<const Piece*>(sources_[i] + offset));
    }
  }

  __device__ __forceinline__ void multiply(unsigned rows) {
    const int lane = cuda::lane_index();
    const unsigned left = rows + (warp_row() + lane % 16) * kPitch + lane / 16 * kVectorBytes;
    const unsigned right =
        rows + (kTileRows + warp_column() + lane / 16 * 8 + lane % 8) * kPitch + lane / 8 % 2 * kVectorBytes;
#pragma unroll
    for (int k = 0; k < kTileDepth; k += 2 * kVectorBytes) {
      const uint4 a[] = {matrix::ldmatrix_x4(left + k), matrix::ldmatrix_x4(left + 16 * kPitch + k)};
#pragma unroll
      for (int n = 0; n < kWarpColumns / 8; n += 2) {
        const uint4 b = matrix::ldmatrix_x4(right + 8 * n * kPitch + k);
#pragma unroll
        for (int m = 0; m < 2; ++m) {
          matrix::mma_sync_int8(sums_[m][n], a[m], {b.x, b.y});
          matrix::mma_sync_int8(sums_[m][n + 1], a[m], {b.z, b.w});
        }
      }
    }
  }

  static __device__ __forceinline__ std::int64_t offset_of(const Position& position, std::int64_t filter,
                                                           const Strides& strides) {
    std::int64_t offset = position[0] * strides[0] + filter * strides[1];
#pragma unroll
    for (int a = 0; a < kMaxAxes; ++a) offset += position[1 + a] * strides[2 + a];
    return offset;
  }

  template <class T>
  __device__ __forceinline__ void store() const {
    constexpr int kVector = std::min<int>(kLaneColumns, kVectorBytes / sizeof(T));
    const std::int64_t column = first_column_ + warp_column() + cuda::lane_index() % 4 * kLaneColumns;
    const std::int64_t filter = group_ * group_filters_ + column;
    const auto count = static_cast<int>(std::min<std::int64_t>(group_filters_ - column, kLaneColumns));
    const Strides& strides = problem_.strides[kResult];
    const Strides& prior_strides = call_.operands.prior.strides;
#pragma unroll
    for (int r = 0; r < kWarpRows / 8; ++r) {
      const Position position = position_of(first_row_ + warp_row() + 8 * r + cuda::lane_index() / 4);
      if (position[0] >= problem_.batch) continue;
      const std::int64_t prior = offset_of(position, filter, prior_strides);
      float values[kLaneColumns] = {};
#pragma unroll
      for (int c = 0; c < kLaneColumns; ++c) {
        if (c >= count) continue;
        const int sum = sums_[r / 2][c / 2][r % 2 * 2 + c % 2];
        values[c] = call_.epilogue.combine(static_cast<float>(sum),
                                           call_.epilogue.template prior_at<T>(prior + c * prior_strides[1]),
                                           call_.epilogue.template bias_of<float>(filter + c));
      }
      T* const target = static_cast<T*>(call_.operands.output) + offset_of(position, filter, strides);
      if (count == kLaneColumns && strides[1] == 1 &&
          reinterpret_cast<std::uintptr_t>(target) % (kVector * sizeof(T)) == 0) {
#pragma unroll
        for (int c = 0; c < kLaneColumns; c += kVector)
          cuda::store(target + c, cuda::narrow<T, kVector>(values + c));
        continue;
      }
#pragma unroll
      for (int c = 0; c < kLaneColumns; ++c) {
        if (c < count) cuda::store(target + c * strides[1], cuda::narrow<T, 1>(values + c));
      }
    }
  }

  const Call& call_;
  const Problem& problem_;
  std::int64_t group_filters_;
  std::int64_t first_column_;
  std::int64_t group_;
  std::int64_t first_row_;
  const char* sources_[kLoads];  // null for a row of zeros
  std::int64_t starts_[kImageLoads][kMaxAxes];
  uint4 loaded_[kLoads];
  int sums_[2][kWarpColumns / 8][4] = {};
};

template <int kColumns, int kLoadBytes>
__global__ void __launch_bounds__(kThreads, kLoadBytes == kVectorBytes ? 2 : 1)
    int8_kernel(const __grid_constant__ Call call) {
  for (std::int64_t tile = blockIdx.x; tile < call.plan.tiles; tile += gridDim.x) {
    BlockTile<kColumns, kLoadBytes>(call, tile).run();
    __syncthreads();
  }
}

template <class Launcher>
Status launch_with(Launcher& launcher, const Problem& problem, const Operands& operands) {
  constexpr std::int64_t kMostBlocks = 1 << 30;
  const Plan plan = make_plan(problem, operands.tensors[kImage], operands.tensors[kFilter]);
  for_each_constant<kTileColumns>([&]<int kColumns>() {
    for_each_constant<kLoadWidths>([&]<int kLoadBytes>() {
      if (plan.tile_columns == kColumns && plan.load_bytes == kLoadBytes)
        launcher.template run<int8_kernel<kColumns, kLoadBytes>>(
            std::min(plan.tiles, kMostBlocks), kThreads, plan.shared_bytes(),
            Call{plan, problem, operands, {problem, operands}});
    });
  });
  return launcher.status();
}

}  // namespace dnnshim::convolution::integer
