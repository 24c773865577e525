#pragma once

#include "matrix/mma.cuh"
#include "ops/convolution/epilogue.cuh"
#include "ops/convolution/general/plan.h"

// A block computes one tile of the implicit GEMM. It first writes the offsets of its rows and terms to tables
// in shared memory, so an element costs two look-ups and no division, whatever the direction, rank and
// strides.
namespace dnnshim::convolution::general {

struct Call {
  Plan plan;
  std::int64_t first_block = 0;
  const void* gathered = nullptr;
  const void* plain = nullptr;
  void* output = nullptr;  // or with split-K the first split, in the compute type
  std::int64_t split_stride = 0;
  View output_view;
  View prior_view;
  Epilogue epilogue;
};

template <class T, int kColumns>
class BlockGemm {
  using Real = cuda::RealFor<T>;
  static constexpr int kDepth = 16;
#if __CUDA_ARCH__ >= 800
  static constexpr bool kUsesMma = std::is_same_v<Real, double>;
#else
  static constexpr bool kUsesMma = false;
#endif
  static constexpr int kThreadColumns = 4;
  static constexpr int kRowLanes = kThreads / (kColumns / kThreadColumns);
  static constexpr int kHalfRows = kTileRows / 2;
  static constexpr int kRun = kHalfRows / kRowLanes;  // a thread's rows in each half
  static constexpr int kGathers = kTileRows * kDepth / kThreads;
  static constexpr int kReads = kColumns * kDepth / kThreads;
  static constexpr int kSkew = 4;  // avoids bank conflicts between the stores of neighbouring terms
  // Any sum of offsets with one or two of these in it is negative.
  static constexpr std::int64_t kAbsent = -(std::int64_t{1} << 62);

 public:
  // The tables have the rows or columns first, then a chunk of terms.
  struct Shared {
    union {
      struct {
        alignas(32) Real gathered[2][kDepth][kTileRows + kSkew];
        alignas(32) Real plain[2][kDepth][kColumns + kSkew];
      } operands;
      Real sums[kHalfRows][kColumns + 1];
    };
    uint4 coord[kTileRows + kChunkTerms];  // w is 1 past the end
    std::uint64_t gathered_offsets[kTileRows + kChunkTerms];
    std::int64_t plain_offsets[kColumns + kChunkTerms];
    std::int64_t output_offsets[kTileRows];
    std::int64_t prior_offsets[kTileRows];
    GemmDimension rows;
    GemmDimension terms;
  };

  __device__ BlockGemm(const Call& call, Shared& shared)
      : call_(call), gemm_(call.plan.gemm), shared_(shared) {}

  __device__ __forceinline__ void compute() {
    if (!find_place()) return;
    locate_rows_and_columns();
    const Plan& plan = call_.plan;
    const std::int64_t first = split_ * plan.split_terms;
    const std::int64_t all = shared_.terms.size();
    // A later phase may have more terms than the first, by which the splits were cut.
    const std::int64_t end = split_ + 1 < plan.k_splits ? std::min(all, first + plan.split_terms) : all;
    Real totals[2 * kRun][kThreadColumns] = {};
    for (std::int64_t chunk = first; chunk < end; chunk += kChunkTerms) {
      locate_term(chunk + threadIdx.x, end);
      __syncthreads();
      add_chunk(static_cast<int>(std::min(end - chunk, std::int64_t{kChunkTerms})), totals);
    }
    store(totals);
  }

 private:
  // Which elements of an operand's K slice a thread loads. They share a line (a row or column) or a term.
  struct LoadPattern {
    int line;
    int term;
    int line_step;
    int term_step;
  };

  template <int kLines>
  static __device__ LoadPattern pattern_of(bool along_terms) {
    const int thread = threadIdx.x;
    if (along_terms) return {thread / kDepth, thread % kDepth, kThreads / kDepth, 0};
    return {thread % kLines, thread / kLines, 0, kThreads / kLines};
  }

  static __device__ std::int64_t take_digit(std::int64_t& number, std::int64_t base) {
    if (base == 1) return 0;
    const std::int64_t whole = number;
    number /= base;
    return whole - number * base;
  }

  static __device__ uint4 coord_of(const GemmIndex& entry) {
    return {static_cast<unsigned>(entry.coord[0]), static_cast<unsigned>(entry.coord[1]),
            static_cast<unsigned>(entry.coord[2]), 0};
  }

  // False if the block's phase has too few rows to reach its tile.
  __device__ __forceinline__ bool find_place() {
    std::int64_t block = call_.first_block + blockIdx.x;
    first_column_ = take_digit(block, call_.plan.column_tiles) * kColumns;
    const std::int64_t phase = take_digit(block, gemm_.phase_count());
    group_ = take_digit(block, gemm_.groups);
    first_row_ = take_digit(block, call_.plan.row_tiles) * kTileRows;
    split_ = block;
    if (threadIdx.x < kMaxAxes) {
      const int a = threadIdx.x;
      shared_.rows.axes[a] = gemm_.rows.axes[a];
      shared_.terms.axes[a] = gemm_.terms.axes[a];
      gemm_.enter_phase(phase, a, shared_.rows, shared_.terms);
    } else if (threadIdx.x == kThreads - 1) {
      shared_.rows.outers = gemm_.rows.outers;
      shared_.rows.outers_are_inside = gemm_.rows.outers_are_inside;
      shared_.terms.outers = gemm_.terms.outers;
      shared_.terms.outers_are_inside = gemm_.terms.outers_are_inside;
    }
    __syncthreads();
    return first_row_ < shared_.rows.size();
  }

  __device__ __forceinline__ void locate_rows_and_columns() {
    if (const int row = threadIdx.x; row < kTileRows) {
      shared_.coord[row] = {0, 0, 0, 1};
      if (first_row_ + row >= shared_.rows.size()) return;
      const GemmIndex entry = locate(shared_.rows, first_row_ + row);
      const View& gathered = gemm_.gathered_by_row;
      shared_.coord[row] = coord_of(entry);
      shared_.gathered_offsets[row] = gathered.offset(entry.outer, entry.coord) + group_ * gathered.group;
      shared_.output_offsets[row] = call_.output_view.offset(entry.outer, entry.index);
      shared_.prior_offsets[row] = call_.prior_view.offset(entry.outer, entry.index);
    } else if (const int column = row - kTileRows; column < kColumns) {
      const std::int64_t offset = (first_column_ + column) * gemm_.plain.column + group_ * gemm_.plain.group;
      shared_.plain_offsets[column] = first_column_ + column < gemm_.columns ? offset : kAbsent;
    }
  }

  __device__ __forceinline__ void locate_term(std::int64_t term, std::int64_t end) {
    shared_.coord[kTileRows + threadIdx.x] = {0, 0, 0, 1};
    shared_.plain_offsets[kColumns + threadIdx.x] = kAbsent;
    if (term >= end) return;
    const GemmIndex entry = locate(shared_.terms, term);
    shared_.coord[kTileRows + threadIdx.x] = coord_of(entry);
    shared_.gathered_offsets[kTileRows + threadIdx.x] =
        gemm_.gathered_by_term.offset(entry.outer, entry.coord);
    shared_.plain_offsets[kColumns + threadIdx.x] = gemm_.plain.offset(entry.outer, entry.index);
  }

  // Coordinates are added modulo 2^32, which takes none from outside the tensor to inside it.
  __device__ __forceinline__ void gather(const LoadPattern& pattern, int first_term,
                                         T (&values)[kGathers]) const {
    const int term = kTileRows + first_term + pattern.term;
    const int fixed = pattern.term_step == 0 ? term : pattern.line;
    int moving = pattern.term_step == 0 ? pattern.line : term;
    const uint4 base = shared_.coord[fixed];
    const std::uint64_t start = shared_.gathered_offsets[fixed];
#pragma unroll
    for (int i = 0; i < kGathers; ++i, moving += pattern.line_step + pattern.term_step) {
      const uint4 coord = shared_.coord[moving];
      const T* address = static_cast<const T*>(call_.gathered) + (start + shared_.gathered_offsets[moving]);
      const bool exists = (base.x + coord.x < gemm_.extent[0]) & (base.y + coord.y < gemm_.extent[1]) &
                          (base.z + coord.z < gemm_.extent[2]) & ((base.w | coord.w) == 0);
      values[i] = exists ? *address : T(0.0F);
    }
  }

  __device__ __forceinline__ void read(const LoadPattern& pattern, int first_term,
                                       T (&values)[kReads]) const {
#pragma unroll
    for (int i = 0; i < kReads; ++i) {
      const std::int64_t offset =
          shared_.plain_offsets[pattern.line + i * pattern.line_step] +
          shared_.plain_offsets[kColumns + first_term + pattern.term + i * pattern.term_step];
      values[i] = offset >= 0 ? static_cast<const T*>(call_.plain)[offset] : T(0.0F);
    }
  }

  template <int kCount, int kPitch>
  static __device__ __forceinline__ void put(const LoadPattern& pattern, const T (&values)[kCount],
                                             Real (&slice)[kDepth][kPitch]) {
    Real* first = &slice[pattern.term][pattern.line];
    const int step = pattern.term_step * kPitch + pattern.line_step;
#pragma unroll
    for (int i = 0; i < kCount; ++i) first[i * step] = cuda::widened(values[i]);
  }

  template <int kCount>
  struct alignas(kCount * sizeof(Real)) Neighbours {
    Real values[kCount];
  };

  struct Corner {
    int row;
    int column;
  };

  // Of this thread's sums. For mma.sync a warp has 8 runs of rows by 4 of columns.
  static __device__ Corner corner() {
    const int thread = threadIdx.x;
    if (!kUsesMma) return {thread % kRowLanes * kRun, thread / kRowLanes * kThreadColumns};
    return {thread / 4 % kRowLanes * kRun, (thread / (4 * kRowLanes) * 4 + thread % 4) * kThreadColumns};
  }

  // The instruction's rows and columns are permuted so that a thread's sums are neighbours.
  __device__ __forceinline__ void multiply_by_mma(int buffer,
                                                  double (&sums)[2 * kRun][kThreadColumns]) const {
    const auto [row, column] = corner();
    const int lane = threadIdx.x % kWarpThreads;
    const int plain_column = column - lane % 4 * kThreadColumns + lane / 8 * kThreadColumns + lane / 4 % 2;
#pragma unroll
    for (int first = 0; first < kDepth; first += 4) {
      const double* gathered = &shared_.operands.gathered[buffer][first + lane % 4][row];
      const auto upper = *reinterpret_cast<const Neighbours<kRun>*>(gathered);
      const auto lower = *reinterpret_cast<const Neighbours<kRun>*>(gathered + kHalfRows);
#pragma unroll
      for (int c = 0; c < kThreadColumns; c += 2) {
        const double plain = shared_.operands.plain[buffer][first + lane % 4][plain_column + c];
#pragma unroll
        for (int r = 0; r < kRun; ++r)
          matrix::mma_sync_f64(&sums[r][c], &sums[kRun + r][c], {upper.values[r], lower.values[r]}, plain);
      }
    }
  }

  __device__ __forceinline__ void multiply(int buffer, Real (&sums)[2 * kRun][kThreadColumns]) const {
    if constexpr (kUsesMma) return multiply_by_mma(buffer, sums);
    const auto [row, column] = corner();
#pragma unroll
    for (int term = 0; term < kDepth; ++term) {
      const auto plain =
          *reinterpret_cast<const Neighbours<kThreadColumns>*>(&shared_.operands.plain[buffer][term][column]);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const auto gathered = *reinterpret_cast<const Neighbours<kRun>*>(
            &shared_.operands.gathered[buffer][term][half * kHalfRows + row]);
#pragma unroll
        for (int i = 0; i < kRun * kThreadColumns; ++i) {
          Real& sum = sums[half * kRun + i / kThreadColumns][i % kThreadColumns];
          sum = fma(gathered.values[i / kThreadColumns], plain.values[i % kThreadColumns], sum);
        }
      }
    }
  }

  // Double-buffered: each K slice is loaded while the one before is multiplied. Ends with a barrier.
  __device__ __forceinline__ void add_chunk(int terms, Real (&totals)[2 * kRun][kThreadColumns]) {
    const LoadPattern gathered_pattern = pattern_of<kTileRows>(call_.plan.gathers_along_terms);
    const LoadPattern plain_pattern = pattern_of<kColumns>(call_.plan.reads_along_terms);
    Real sums[2 * kRun][kThreadColumns] = {};
#pragma unroll 1
    for (int next = 0, buffer = 0; next < terms + kDepth; next += kDepth, buffer ^= 1) {
      T gathered[kGathers];
      T plain[kReads];
      if (next < terms) {
        gather(gathered_pattern, next, gathered);
        read(plain_pattern, next, plain);
      }
      if (next > 0) multiply(buffer ^ 1, sums);
      if (next < terms) {
        put(gathered_pattern, gathered, shared_.operands.gathered[buffer]);
        put(plain_pattern, plain, shared_.operands.plain[buffer]);
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 2 * kRun * kThreadColumns; ++i)
      totals[i / kThreadColumns][i % kThreadColumns] += sums[i / kThreadColumns][i % kThreadColumns];
  }

  // Through shared memory, half of the rows at a time, so that threads can follow the output's layout.
  __device__ __forceinline__ void store(const Real (&totals)[2 * kRun][kThreadColumns]) {
    const auto [row, column] = corner();
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int i = 0; i < kRun * kThreadColumns; ++i) {
        const int r = i / kThreadColumns;
        const int c = i % kThreadColumns;
        shared_.sums[row + r][column + c] = half == 0 ? totals[r][c] : totals[kRun + r][c];
      }
      __syncthreads();
#pragma unroll 2
      for (int i = threadIdx.x; i < kHalfRows * kColumns; i += kThreads) {
        const int r = call_.plan.stores_along_columns ? i / kColumns : i % kHalfRows;
        const int c = call_.plan.stores_along_columns ? i % kColumns : i / kHalfRows;
        store_one(half * kHalfRows + r, first_column_ + c, shared_.sums[r][c]);
      }
      __syncthreads();
    }
  }

  __device__ __forceinline__ void store_one(int row, std::int64_t column, Real sum) const {
    if (shared_.coord[row].w != 0 || column >= gemm_.columns) return;
    const std::int64_t channel = group_ * gemm_.columns + column;
    const std::int64_t offset = shared_.output_offsets[row] + channel * call_.output_view.column;
    if (call_.plan.k_splits > 1) {
      static_cast<Real*>(call_.output)[split_ * call_.split_stride + offset] = sum;
    } else {
      const std::int64_t prior_offset = shared_.prior_offsets[row] + channel * call_.prior_view.column;
      static_cast<T*>(call_.output)[offset] = call_.epilogue.template finish<T>(sum, prior_offset, channel);
    }
  }

  const Call& call_;
  const Gemm& gemm_;
  Shared& shared_;
  std::int64_t first_row_;
  std::int64_t first_column_;
  std::int64_t group_;
  std::int64_t split_;
};

template <class T, int kColumns>
__global__ void __launch_bounds__(kThreads, sizeof(T) == 8 ? 1 : 2)
    implicit_gemm(const __grid_constant__ Call call) {
  using Block = BlockGemm<T, kColumns>;
  static_assert(sizeof(typename Block::Shared) <= 64 * 1024);  // all that sm_75 has
  Block(call, *cuda::dynamic_shared<typename Block::Shared>()).compute();
}

}  // namespace dnnshim::convolution::general
