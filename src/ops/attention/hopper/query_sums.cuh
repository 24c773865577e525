#pragma once

#include "ops/attention/hopper/consumer.cuh"

// The unordered backward pass adds up dQ in f32, in the workspace. A tile of 64 queries and 64 columns lies
// there as a warpgroup holds it, so that every access is of whole vectors that adjoin.
namespace dnnshim::attention::hopper {

template <class T>
class QuerySums {
 public:
  static constexpr int kRows = matrix::kWarpgroupRows;
  using Sums = Fragment<T, kRows / matrix::kWarpgroupWarps, kPanelColumns>;

  __device__ __forceinline__ QuerySums(const Arguments& arguments, int matrix, int first_query, int panel) {
    const Problem& problem = arguments.problem;
    const std::int64_t row = std::int64_t{matrix} * rows_with_terms(problem.queries) + first_query;
    first_ = reinterpret_cast<float*>(row_terms_of(arguments, problem.batch, 0)) +
             row * arguments.step.width + panel * kRows * kPanelColumns +
             warp_index() % matrix::kWarpgroupWarps * kVectors * kVectorFloats;
  }

  __device__ __forceinline__ void clear() const {
#pragma unroll
    for (int n = 0; n < kVectors; ++n) cuda::store_whole(vector_in(first_, n), cuda::Pack<float, 4>{});
  }

  // By way of kBytes of shared memory that only this warp uses. That is 5% quicker than atomics from
  // registers.
  template <int kBytes>
  __device__ __forceinline__ void add(const Sums& sums, float* staging) const {
    constexpr int kAtOnce = kBytes / (kVectorFloats * sizeof(float));
#pragma unroll
    for (int first = 0; first < kVectors; first += kAtOnce) {
      if (lane_index() == 0) matrix::wait_for_bulk_reads();
      __syncwarp();
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n)
        cuda::store(vector_in(staging, n), cuda::narrow<float, 4>(sums.values[0][first + n]));
      matrix::fence_async_proxy();
      __syncwarp();
      if (lane_index() == 0) matrix::bulk_add(first_ + first * kVectorFloats, staging, kBytes);
    }
  }

  __device__ __forceinline__ void load(Sums& sums) const {
#pragma unroll
    for (int n = 0; n < kVectors; ++n) cuda::widen(cuda::load<4>(vector_in(first_, n)), sums.values[0][n]);
  }

 private:
  static constexpr int kVectors = kPanelColumns / 8;      // of a lane
  static constexpr int kVectorFloats = 4 * kWarpThreads;  // in one vector of every lane

  static __device__ __forceinline__ float* vector_in(float* data, int n) {
    return data + n * kVectorFloats + lane_index() * 4;
  }

  float* first_;  // of the warp
};

// What a block of the next two kernels takes.
struct QueryTile {
  __device__ __forceinline__ explicit QueryTile(const Problem& problem) {
    const int tiles = rows_with_terms(problem.queries) / matrix::kWarpgroupRows;
    matrix = static_cast<int>(blockIdx.x) / tiles;
    batch = matrix / problem.heads;
    head = matrix % problem.heads;
    first = static_cast<int>(blockIdx.x) % tiles * matrix::kWarpgroupRows;
    length = Sequence(problem, batch).queries();
  }

  int matrix;
  int batch;
  int head;
  int first;
  int length;
};

// Clears the sums, and finds the RowTerms.
template <class T, int kWidth>
__global__ __launch_bounds__(matrix::kWarpgroupThreads) void start_query_sums(
    const __grid_constant__ Arguments arguments) {
  constexpr int kRowLanes = kWidth / kChunk;
  constexpr int kRowsAtOnce = matrix::kWarpgroupThreads / kRowLanes;
  constexpr int kPasses = matrix::kWarpgroupRows / kRowsAtOnce;
  const Problem& problem = arguments.problem;
  const QueryTile tile(problem);
  const int first_row = tile.first + static_cast<int>(threadIdx.x) / kRowLanes;
  const int column = static_cast<int>(threadIdx.x) % kRowLanes * kChunk;
  const Matrix<const T> o(problem.tensors[kO], tile.batch, tile.head, tile.length);
  const Matrix<const T> d_o(problem.tensors[kDo], tile.batch, tile.head, tile.length);
  const Matrix<const float> given(problem.tensors[kStatistics], tile.batch, tile.head, tile.length);
  cuda::Pack<T, kChunk> factors[kPasses][2] = {};
  float statistics[kPasses];
#pragma unroll
  for (int pass = 0; pass < kPasses; ++pass) {
    const int row = first_row + pass * kRowsAtOnce;
    statistics[pass] = row < given.rows ? *given.row(row) : -INFINITY;
    if (row >= tile.length || column >= problem.value_width) continue;
    factors[pass][0] = cuda::load<kChunk>(o.row(row) + column);
    factors[pass][1] = cuda::load<kChunk>(d_o.row(row) + column);
  }
#pragma unroll
  for (int panel = 0; panel < kWidth / kPanelColumns; ++panel)
    QuerySums<T>(arguments, tile.matrix, tile.first, panel).clear();
#pragma unroll
  for (int pass = 0; pass < kPasses; ++pass) {
    float left[kChunk], right[kChunk];
    cuda::widen(factors[pass][0], left);
    cuda::widen(factors[pass][1], right);
    const float part = cuda::reduce_tree<kChunk>(cuda::Add(), [&](int k) { return left[k] * right[k]; });
    const float sum = cuda::reduce_warp(part, cuda::Add(), kRowLanes);
    if (column == 0)
      row_terms_of(arguments, tile.batch, tile.head)[first_row + pass * kRowsAtOnce] =
          terms_of(problem, statistics[pass], sum);
  }
}

template <class T, int kWidth>
__global__ __launch_bounds__(matrix::kWarpgroupThreads) void round_query_sums(
    const __grid_constant__ Arguments arguments) {
  using Sums = typename QuerySums<T>::Sums;
  constexpr int kPanels = kWidth / kPanelColumns;
  const Problem& problem = arguments.problem;
  const QueryTile tile(problem);
  const Matrix<T> dq(problem.tensors[kDq], tile.batch, tile.head, problem.queries);
  Sums sums[kPanels];
#pragma unroll
  for (int panel = 0; panel < kPanels; ++panel)
    QuerySums<T>(arguments, tile.matrix, tile.first, panel).load(sums[panel]);
#pragma unroll
  for (int i = 0; i < kPanels * Sums::kLaneRows; ++i) {
    const int panel = i % kPanels;
    const int row = tile.first + warp_index() * 16 + Sums::row(i / kPanels);
    store_fragment_row(sums[panel], i / kPanels, dq.row(row) + panel * kPanelColumns,
                       row < dq.rows ? problem.width - panel * kPanelColumns : 0, 1, row < tile.length);
  }
}

}  // namespace dnnshim::attention::hopper
