#pragma once

#include "ops/attention/kernels/tensors.cuh"

namespace dnnshim::attention {

// The scores with left <= column - row <= right, within rows x columns.
struct Band {
  int left;
  int right;
  int rows;
  int columns;

  __device__ __forceinline__ Band transposed() const { return {-right, -left, columns, rows}; }

  __device__ __forceinline__ Band operator&(const Band& other) const {
    return {::max(left, other.left), ::min(right, other.right), ::min(rows, other.rows),
            ::min(columns, other.columns)};
  }

  // Those that any of these rows has. Their end may lie before their first.
  __device__ __forceinline__ Columns columns_of(int first_row, int last_row) const {
    if (first_row >= rows) return {0, 0};
    return {::max(first_row + left, 0), ::min(::min(last_row, rows - 1) + right + 1, columns)};
  }

  __device__ __forceinline__ bool touches(int first_row, int last_row, Columns some) const {
    const Columns kept = columns_of(first_row, last_row);
    return ::max(kept.first, some.first) < ::min(kept.end, some.end);
  }

  // Rows past the band's do not count, since nothing that is computed for them is kept.
  __device__ __forceinline__ bool covers(int first_row, int last_row, Columns some) const {
    return some.first >= last_row + left && some.end <= ::min(first_row + right + 1, columns);
  }
};

// One batch entry. Lengths come from device memory, and may be anything.
class Sequence {
 public:
  __device__ __forceinline__ Sequence(const Problem& problem, int batch)
      : problem_(problem),
        query_length_(length_in(problem.tensors[kQueryLengths], problem.has_cumulative_query_lengths, batch,
                                problem.queries)),
        key_length_(length_in(problem.tensors[kKeyLengths], problem.has_cumulative_key_lengths, batch,
                              problem.keys)) {}

  // Those that are written, padding included.
  __device__ __forceinline__ int rows() const {
    return problem_.may_outgrow_queries ? ::max(::min(query_length_, kLongestSequence), problem_.queries)
                                        : problem_.queries;
  }

  // Those that are read.
  __device__ __forceinline__ int queries() const { return ::max(::min(query_length_, rows()), 0); }
  __device__ __forceinline__ int keys() const { return ::max(::min(key_length_, problem_.keys), 0); }

  __device__ __forceinline__ Band band_of(const Mask& mask) const {
    const int shift =
        (mask.adds_key_length ? key_length_ : 0) - (mask.subtracts_query_length ? query_length_ : 0);
    return {mask.left + shift, mask.right + shift, mask.hides_padded_queries ? queries() : rows(),
            mask.hides_padded_keys ? keys() : problem_.keys};
  }

  // The scores that may have a weight.
  __device__ __forceinline__ Band band_from(int first_mask) const {
    Band band{-kUnbounded, kUnbounded, problem_.is_backward ? queries() : rows(),
              problem_.is_backward ? keys() : problem_.keys};
#pragma unroll 1
    for (int m = first_mask; m < problem_.mask_count; ++m) band = band & band_of(problem_.masks[m]);
    return band;
  }

 private:
  static __device__ __forceinline__ int length_in(const Tensor& lengths, bool is_cumulative, int batch,
                                                  int all) {
    if (!lengths.is_used) return all;
    const int* entry = static_cast<const int*>(lengths.data) + batch * lengths.batch_stride;
    const std::int64_t length = is_cumulative ? std::int64_t{entry[lengths.batch_stride]} - *entry : *entry;
    constexpr int kMost = 2 * kLongestSequence;
    return length > kMost ? kMost : length < -kMost ? -kMost : static_cast<int>(length);
  }

  const Problem& problem_;
  int query_length_;
  int key_length_;
};

}  // namespace dnnshim::attention
