#pragma once

#include "cuda/exponential.cuh"
#include "ops/attention/dropout_mask.h"
#include "ops/attention/kernels/fragment.cuh"
#include "ops/attention/kernels/masks.cuh"

// From dot products to scores and weights, the same way in every kernel.
namespace dnnshim::attention {

// A block's tile of the bias in shared memory, queries x keys. One that is the same for all its queries, as
// padding masks are, is kept as one row.
template <class T, int kQueries, int kKeys>
class BiasTile {
 public:
  __device__ __forceinline__ BiasTile(const Problem& problem, T* tile, const FastDivmod& group)
      : tensor_(problem.tensors[kBias]), tile_(tile), group_(group) {}

  __device__ __forceinline__ int pitch() const {
    return tensor_.row_stride == 0 && (group_.value() == 1 || tensor_.head_stride == 0) ? 0 : pitch_of(kKeys);
  }
  __device__ __forceinline__ const T* at(int query, int key) const { return tile_ + query * pitch() + key; }

  __device__ __forceinline__ void load(const Sequence& sequence, int batch, int head, int first_row,
                                       int first_key) const {
    if (!tensor_.is_used) return;
    const Matrix<const T> bias(tensor_, batch, head, sequence.queries());
    const Columns keys{first_key, sequence.keys()};
    if (pitch() == 0) {
      load_tile<1, kKeys>(tile_, PlainRows<const T>{bias, 0}, keys);
    } else {
      load_tile<kQueries, kKeys>(tile_, PackedRows<const T>{bias, first_row, group_, tensor_.head_stride},
                                 keys);
    }
  }

 private:
  const Tensor& tensor_;
  T* tile_;
  const FastDivmod& group_;
};

// Where a warp's scores lie. Rows are queries x the heads of a group, or keys.
struct Place {
  int batch;
  int head;
  int first_row;
  int first_column;
  FastDivmod group;
};

// With kIsTransposed, rows are keys and columns are queries.
template <class T, int kRows, int kColumns, bool kIsTransposed = false>
class Scores : public Fragment<T, kRows, kColumns> {
  using Base = Fragment<T, kRows, kColumns>;

 public:
  using Base::for_each;

  template <class... Start>
  __device__ __forceinline__ Scores(const Arguments& arguments, const Sequence& sequence, const Place& place,
                                    Start... start)
      : Base(start...),
        arguments_(arguments),
        problem_(arguments.problem),
        sequence_(sequence),
        place_(place) {}

  // Whether the band has any of them.
  __device__ __forceinline__ bool matters(const Band& band) const {
    return band.touches(position(0), position(kRows - 1), columns());
  }

  // The product is rounded by itself, so that both passes get the same score however large it is.
  __device__ __forceinline__ void scale() {
    for_each([&](float& score, int, int) { score = __fmul_rn(score, problem_.scale); });
  }

  __device__ __forceinline__ void scale_and_add(const T* bias, int bias_pitch) {
    scale();
    if (problem_.has(kBias)) this->template add_tile<kIsTransposed>(bias, bias_pitch);
    if (problem_.has(kSlopes)) add_slopes();
    fill(0, ::min(arguments_.filling_masks, problem_.masks_before_statistics));
  }

  __device__ __forceinline__ void hide_outside(const Band& band, float replacement = -INFINITY) {
    if (!band.covers(position(0), position(kRows - 1), columns())) replace_outside(band, replacement);
  }

  // For a product that sums over the rows.
  __device__ __forceinline__ void zero_rows_past(const Band& band) {
    if (position(kRows - 1) >= band.rows) replace_outside(band, 0);
  }

  // The backward pass's weights, from scaled scores and statistic(r, c).
  template <bool kMayFill = true, class Statistic>
  __device__ __forceinline__ void exponentiate(const Band& band, Statistic statistic) {
    for_each([&](float& score, int r, int c) { score -= statistic(r, c); });
    if constexpr (kMayFill) fill(problem_.masks_before_statistics, arguments_.filling_masks);
    for_each([](float& score, int, int) { score = cuda::exp2_without_subnormals(score * cuda::kLog2E); });
    hide_outside(band, 0);
  }

  // These are the weights. dS is scaled before it is rounded, since f16 might not hold it otherwise.
  template <class Delta>
  __device__ __forceinline__ void turn_into_ds(Base& dp, Delta delta) {
    const float factor = problem_.dp_factor * problem_.score_factor;
    dp.for_each([&](float& value, int r, int c) {
      value = this->at(r, c) * fmaf(value, factor, -delta(r, c) * problem_.score_factor);
    });
  }

  // A word has a lane's flags for four blocks of the mask.
  static constexpr int kWordBlocks = 4;
  static constexpr int kFlagWords = (kColumns / kMaskBlock + kWordBlocks - 1) / kWordBlocks;

  struct Kept {
    unsigned flags[Base::kRowBlocks][kFlagWords] = {};

    // Zeroes the others.
    __device__ __forceinline__ void apply_to(Base& fragment) const {
      fragment.for_each([&](float& value, int r, int c) {
        if ((flags[r / 2][c / 16] >> (c % 16 / 2 * 4 + r % 2 * 2 + c % 2) & 1) == 0) value = 0;
      });
    }
  };

  __device__ __forceinline__ Kept draw_dropout() const {
    const auto scalar = [&](Port port, std::uint64_t by_value) {
      const Tensor& tensor = problem_.tensors[port];
      if (!tensor.is_used) return by_value;
      return static_cast<std::uint64_t>(tensor.is_int32 ? *static_cast<const std::int32_t*>(tensor.data)
                                                        : *static_cast<const std::int64_t*>(tensor.data));
    };
    const DropoutMask mask{scalar(kSeed, problem_.seed), scalar(kOffset, problem_.offset),
                           problem_.keep_threshold, problem_.queries, problem_.keys};
    const int number = place_.batch * problem_.heads + place_.head;
    Kept kept;
#pragma unroll
    for (int w = 0; w < kFlagWords; ++w) {
#pragma unroll
      for (int m = 0; m < Base::kRowBlocks; ++m) {
        // Each lane of a quad draws the quad's flags of one block, and they exchange their bytes.
        const int row = place_.first_row / kMaskBlock + m;
        const int column = place_.first_column / kMaskBlock + w * kWordBlocks + lane_index() % kQuadLanes;
        const unsigned flags = matrix::transpose_bytes_in_quad(mask.flags_of(
            number, kIsTransposed ? column : row, kIsTransposed ? row : column, lane_index() / kQuadLanes));
        kept.flags[m][w] = kIsTransposed ? transposed(flags, 0) | transposed(flags, 1) << 1 : flags;
      }
    }
    return kept;
  }

 private:
  // Each lane drew the flags that it would have untransposed. This fetches those of its even or odd columns.
  static __device__ __forceinline__ unsigned transposed(unsigned flags, int odd) {
    const int owner = (lane_index() % 4 * 2 + odd) * 4 + lane_index() / 8;
    const unsigned theirs = __shfl_sync(~0U, flags, owner) >> lane_index() / 4 % 2;
    return (theirs & 0x41414141) | (theirs & 0x04040404) << 2 | (theirs & 0x10101010) >> 2;
  }

  // In its sequence.
  __device__ __forceinline__ int position(int row) const {
    return place_.group.divmod(place_.first_row + row).quotient;
  }
  __device__ __forceinline__ Columns columns() const {
    return {place_.first_column, place_.first_column + kColumns};
  }

  __device__ __forceinline__ void add_slopes() {
    const Tensor& slopes = problem_.tensors[kSlopes];
#pragma unroll
    for (int r = 0; r < Base::kLaneRows; ++r) {
      const auto [row, head] = place_.group.divmod(place_.first_row + Base::row(r));
      const float slope = static_cast<const float*>(
          slopes.data)[place_.batch * slopes.batch_stride + (place_.head + head) * slopes.head_stride];
#pragma unroll
      for (int c = 0; c < Base::kLaneColumns; ++c) {
        const auto distance = static_cast<float>(place_.first_column + Base::column(c) - row);
        this->at(r, c) = fmaf(kIsTransposed ? -slope : slope, distance, this->at(r, c));
      }
    }
  }

  __device__ __forceinline__ void fill(int first_mask, int end_mask) {
#pragma unroll 1
    for (int m = first_mask; m < end_mask; ++m) {
      const Band band = sequence_.band_of(problem_.masks[m]);
      replace_outside(kIsTransposed ? band.transposed() : band, problem_.masks[m].fill);
    }
  }

  __device__ __forceinline__ void replace_outside(const Band& band, float replacement) {
#pragma unroll
    for (int r = 0; r < Base::kLaneRows; ++r) {
      const int row = position(Base::row(r));
      const Columns kept = band.columns_of(row, row);
      // Bits become predicates several at a time, where comparing each column would take two instructions.
      const auto columns_before = [&](int column) {
        const int distance = ::max(::min(column - place_.first_column - Base::column(0), int{kColumns}), 0);
        return static_cast<unsigned>((std::uint64_t{1} << (distance / 8 * 2 + ::min(distance % 8, 2))) - 1);
      };
      static_assert(Base::kLaneColumns <= 32);
      const unsigned is_kept = columns_before(kept.end) & ~columns_before(kept.first);
#pragma unroll
      for (int c = 0; c < Base::kLaneColumns; ++c) {
        if ((is_kept >> c & 1) == 0) this->at(r, c) = replacement;
      }
    }
  }

  const Arguments& arguments_;
  const Problem& problem_;
  const Sequence& sequence_;
  Place place_;
};

}  // namespace dnnshim::attention
