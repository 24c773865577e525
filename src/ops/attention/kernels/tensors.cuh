#pragma once

#include "cuda/thread_index.cuh"
#include "matrix/copy.cuh"
#include "ops/attention/plan.h"

// Where a tensor's rows are, and how tiles of them move between global and shared memory.
namespace dnnshim::attention {

inline constexpr int kChunk = kVectorBytes / 2;

using cuda::lane_index;
using cuda::warp_index;

// One head of one batch entry.
template <class T>
struct Matrix {
  T* data;
  int row_stride;
  int rows;

  // In a ragged tensor, `most_rows` may be more than the entry has.
  __device__ __forceinline__ Matrix(const Tensor& tensor, int batch, int head, int most_rows)
      : row_stride(tensor.row_stride), rows(most_rows) {
    std::int64_t start = batch * tensor.batch_stride;
    if (tensor.offsets != nullptr) {
      const auto offset_of = [&](int entry) {
        return tensor.offset_multiplier * (tensor.has_wide_offsets
                                               ? static_cast<const std::int64_t*>(tensor.offsets)[entry]
                                               : static_cast<const std::int32_t*>(tensor.offsets)[entry]);
      };
      start = offset_of(batch);
      const std::int64_t size = offset_of(batch + 1) - start;
      if (start < 0 || size <= 0) {
        rows = 0;
      } else if (size < std::int64_t{rows} * row_stride) {
        rows = static_cast<int>(ceil_div(size, row_stride));
      }
    }
    data = static_cast<T*>(tensor.data) + start + head * tensor.head_stride;
  }

  __device__ __forceinline__ T* row(int index) const { return data + std::int64_t{index} * row_stride; }
  __device__ __forceinline__ bool is_aligned() const {
    return reinterpret_cast<std::uintptr_t>(data) % kVectorBytes == 0 && row_stride % kChunk == 0;
  }
};

template <class T>
struct Row {
  T* data;
  bool exists;
};

// The next three say where each row of a tile is.
template <class T>
struct PlainRows {
  const Matrix<T>& matrix;
  int first;

  __device__ __forceinline__ Row<T> operator()(int r) const {
    return {matrix.row(first + r), first + r < matrix.rows};
  }
  __device__ __forceinline__ bool is_aligned() const { return matrix.is_aligned(); }
};

// Queries x the heads of a group. The matrix is that of its first head.
template <class T>
struct PackedRows {
  const Matrix<T>& matrix;
  int first;
  const FastDivmod& group;
  std::int64_t head_stride;

  __device__ __forceinline__ Row<T> operator()(int r) const {
    const auto [query, head] = group.divmod(first + r);
    return {matrix.row(query) + head * head_stride, query < matrix.rows};
  }
  __device__ __forceinline__ bool is_aligned() const {
    return matrix.is_aligned() && (group.value() == 1 || head_stride % kChunk == 0);
  }
};

// The matrix is that of page 0, with the rows of the whole sequence.
template <class T>
struct PagedRows {
  const Matrix<T>& matrix;
  int first;
  const FastDivmod& page_rows;
  std::int64_t page_stride;
  int pages;
  Matrix<const int> table;

  __device__ __forceinline__ Row<T> operator()(int r) const {
    const auto [entry, row] = page_rows.divmod(first + r);
    const bool is_in_sequence = first + r < matrix.rows;
    const int page = is_in_sequence && entry < table.rows ? *table.row(entry) : 0;
    return {matrix.row(row) + page * page_stride, is_in_sequence && page >= 0 && page < pages};
  }
  __device__ __forceinline__ bool is_aligned() const {
    return matrix.is_aligned() && page_stride % kChunk == 0;
  }
};

// The head's first, in the workspace.
__device__ __forceinline__ RowTerms* row_terms_of(const Arguments& arguments, int batch, int head) {
  const Problem& problem = arguments.problem;
  return static_cast<RowTerms*>(arguments.workspace) +
         std::int64_t{batch * problem.heads + head} * rows_with_terms(problem.queries);
}

struct Columns {
  int first;
  int end;
};

// The whole block starts to copy a tile, with zeros where it has no row or column. cuda::wait_for_copies and
// a barrier complete it.
template <int kRows, int kColumns, class T, class Rows>
__device__ __forceinline__ void load_tile(T* tile, const Rows& rows, Columns columns) {
  constexpr int kChunks = kColumns / kChunk;
  constexpr int kRowsAtOnce = kThreads / kChunks;
  const int thread = static_cast<int>(threadIdx.x);
  if (rows.is_aligned()) {
    const int column = thread % kChunks * kChunk;
    const int count = ::max(::min(columns.end - columns.first - column, int{kChunk}), 0);
#pragma unroll
    for (int first = 0; first < kRows; first += kRowsAtOnce) {
      const int r = first + thread / kChunks;
      if (kRows < kRowsAtOnce && r >= kRows) break;
      const auto row = rows(r);
      matrix::cp_async_part(tile + r * pitch_of(kColumns) + column, row.data + columns.first + column,
                            row.exists ? count * static_cast<int>(sizeof(T)) : 0);
    }
    return;
  }
#pragma unroll 4
  for (int at = thread; at < kRows * kColumns; at += kThreads) {
    const auto row = rows(at / kColumns);
    const int column = columns.first + at % kColumns;
    tile[at / kColumns * pitch_of(kColumns) + at % kColumns] =
        row.exists && column < columns.end ? row.data[column] : T(0.0F);
  }
}

// The same in a few instructions, for aligned rows of kColumns.
template <int kRows, int kColumns, class T>
__device__ __forceinline__ void load_whole_rows(T* tile, const Matrix<const T>& matrix, int first_row) {
  constexpr int kChunks = kColumns / kChunk;
  constexpr int kRowsAtOnce = kThreads / kChunks;
  const int row = static_cast<int>(threadIdx.x / kChunks);
  const int column = static_cast<int>(threadIdx.x % kChunks) * kChunk;
  const T* source = matrix.row(first_row + row) + column;
#pragma unroll
  for (int r = 0; r < kRows; r += kRowsAtOnce, source += std::int64_t{kRowsAtOnce} * matrix.row_stride)
    matrix::cp_async_part(tile + (row + r) * pitch_of(kColumns) + column, source,
                          r < matrix.rows - first_row - row ? kVectorBytes : 0);
}

// One warp copies its rows out of shared memory.
template <int kRows, int kColumns, class T, class Rows>
__device__ __forceinline__ void store_tile(const T* tile, const Rows& rows, int columns) {
  constexpr int kChunks = kColumns / kChunk;
  if (rows.is_aligned() && columns % kChunk == 0) {
#pragma unroll 4
    for (int at = lane_index(); at < kRows * kChunks; at += kWarpThreads) {
      const auto row = rows(at / kChunks);
      const int column = at % kChunks * kChunk;
      if (row.exists && column < columns)
        cuda::store_whole(row.data + column,
                          cuda::load<kChunk>(tile + at / kChunks * pitch_of(kColumns) + column));
    }
    return;
  }
#pragma unroll 1
  for (int at = lane_index(); at < kRows * kColumns; at += kWarpThreads) {
    const auto row = rows(at / kColumns);
    if (row.exists && at % kColumns < columns)
      row.data[at % kColumns] = tile[at / kColumns * pitch_of(kColumns) + at % kColumns];
  }
}

}  // namespace dnnshim::attention
