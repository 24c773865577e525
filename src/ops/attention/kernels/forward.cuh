#pragma once

#include "cuda/cached.cuh"
#include "ops/attention/kernels/online_softmax.cuh"
#include "ops/attention/kernels/scores.cuh"

namespace dnnshim::attention {

// A block keeps a tile of queries, and passes over the keys with an online softmax. Each warp has its own
// queries, or with kSplitsKeys its own keys. See Step for kIsPlain.
template <class T, int kWidth, bool kSplitsKeys, bool kIsPlain = false>
class Forward {
  static constexpr Kernel kKernel = kSplitsKeys ? Kernel::split_forward : Kernel::forward;
  static constexpr Tile kTile = tile_of(kKernel, kWidth);
  static constexpr int kStages = stages_of(kKernel, kWidth);
  static constexpr int kRows = kTile.rows;
  static constexpr int kKeys = kTile.columns;
  static constexpr int kWarpRows = kSplitsKeys ? kRows : kRows / kWarps;
  static constexpr int kWarpKeys = kSplitsKeys ? kKeys / kWarps : kKeys;
  static constexpr int kPitch = pitch_of(kWidth);

  using WarpScores = Scores<T, kWarpRows, kWarpKeys>;
  using Output = Fragment<T, kWarpRows, kWidth>;
  static constexpr int kLaneRows = Output::kLaneRows;

 public:
  static __device__ __forceinline__ void run(const Arguments& arguments) {
    if constexpr (kSplitsKeys) cuda::start_dependent_kernel();
    const Step& step = arguments.step;
    const int splits = kSplitsKeys ? step.splits : 1;
    const int tile = static_cast<int>(blockIdx.x) / splits;
    const int matrix = tile / step.row_tiles * step.group.value();
    const Problem& problem = arguments.problem;
    const int batch = matrix / problem.heads;
    // Under a causal mask the last rows take longest, so they start first.
    for (int row = (step.row_tiles - 1 - tile % step.row_tiles) * kRows;; __syncthreads()) {
      Forward(arguments, batch, matrix % problem.heads, row)
          .attend(static_cast<int>(blockIdx.x) % splits, splits);
      if (kIsPlain || kSplitsKeys || !problem.may_outgrow_queries) return;
      row += step.row_tiles * kRows;
      if (row >= Matrix<T>(problem.tensors[kO], batch, 0, Sequence(problem, batch).rows()).rows) return;
    }
  }

 private:
  __device__ __forceinline__ Forward(const Arguments& arguments, int batch, int head, int first_row)
      : arguments_(arguments),
        problem_(arguments.problem),
        group_(arguments.step.group),
        batch_(batch),
        head_(head),
        first_row_(first_row),
        sequence_(problem_, batch),
        band_(sequence_.band_from(arguments.filling_masks)),
        softmax_(arguments.scales_first() ? 1 : problem_.scale) {}

  static __device__ __forceinline__ T* q_tile() { return cuda::dynamic_shared<T>(); }
  static __device__ __forceinline__ T* k_tile(int stage) {
    return q_tile() + (kRows + 2 * stage * kKeys) * kPitch;
  }
  static __device__ __forceinline__ T* v_tile(int stage) { return k_tile(stage) + kKeys * kPitch; }
  static __device__ __forceinline__ int warp_row() { return kSplitsKeys ? 0 : warp_index() * kWarpRows; }
  static __device__ __forceinline__ int warp_key() { return kSplitsKeys ? warp_index() * kWarpKeys : 0; }

  __device__ __forceinline__ void attend(int split, int splits) {
    const Columns kept =
        band_.columns_of(group_.divmod(first_row_).quotient, group_.divmod(first_row_ + kRows - 1).quotient);
    const int tiles = kept.end > kept.first ? (kept.end - 1) / kKeys - kept.first / kKeys + 1 : 0;
    const int keys_each = (tiles + splits - 1) / splits * kKeys;
    const int first = kept.first / kKeys * kKeys + split * keys_each;
    const int end = ::min(first + keys_each, kept.end);
    if (first < end) take_keys(first, end);
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r)
      rows_[r] = softmax_.total(r, row_index(warp_row() + Output::row(r)).query >= band_.rows);
    if constexpr (kSplitsKeys) {
      merge_warps(split, splits);
    } else {
      store();
    }
  }

  // The values arrive while the scores are computed, and the next keys while the values are weighted.
  __device__ __forceinline__ void take_keys(int first, int end) {
    const Tensor& q = problem_.tensors[kQ];
    const Matrix<const T> queries(q, batch_, head_, sequence_.queries());
    const Matrix<const T> keys = cache(kK, kKeyPages, problem_.key_heads);
    const Matrix<const T> values = cache(kV, kValuePages, problem_.value_heads);
    const auto bias = [&](int stage) {
      return BiasTile<T, kRows, kKeys>(problem_, k_tile(kStages) + stage * kRows * pitch_of(kKeys), group_);
    };
    const auto load_keys = [&](int stage, int key) {
      if (key < end) {
        load_cache<kK>(k_tile(stage), keys, key);
        if constexpr (!kIsPlain) bias(stage).load(sequence_, batch_, head_, first_row_, key);
      }
      cuda::end_copy_batch();
    };
    const auto load_values = [&](int stage, int key) {
      if (key < end) load_cache<kV>(v_tile(stage), values, key);
      cuda::end_copy_batch();
    };
    const auto wait_for_tile = [] {
      cuda::wait_for_copy_batches<2 * kStages - 2>();
      __syncthreads();
    };
    load_tile<kRows, kWidth>(q_tile(), PackedRows<const T>{queries, first_row_, group_, q.head_stride},
                             {0, problem_.width});
#pragma unroll 1
    for (int stage = 0; stage < kStages; ++stage) {
      load_keys(stage, first + stage * kKeys);
      if (stage + 1 < kStages) load_values(stage, first + stage * kKeys);
    }
    for (int key = first, stage = 0; key < end; key += kKeys, stage = (stage + 1) % kStages) {
      wait_for_tile();
      load_values((stage + kStages - 1) % kStages, key + (kStages - 1) * kKeys);
      WarpScores scores(arguments_, sequence_,
                        {batch_, head_, first_row_ + warp_row(), key + warp_key(), group_});
      const bool matters = scores.matters(band_);
      if (matters) {
        scores.template add_dot_products<kWidth>(q_tile() + warp_row() * kPitch,
                                                 k_tile(stage) + warp_key() * kPitch);
        if (!kIsPlain && arguments_.scales_first())
          scores.scale_and_add(bias(stage).at(warp_row(), warp_key()), bias(stage).pitch());
        scores.hide_outside(band_);
      }
      wait_for_tile();
      load_keys(stage, key + kStages * kKeys);
      if (matters) {
        if constexpr (kIsPlain) {
          softmax_.exponentiate(scores);
          softmax_.correct(output_);
        } else {
          softmax_.exponentiate(scores, output_);
          if (problem_.has_dropout) scores.draw_dropout().apply_to(scores);
        }
        output_.add_product(scores, v_tile(stage) + warp_key() * kPitch);
      }
    }
  }

  __device__ __forceinline__ Matrix<const T> cache(Port port, Port table, int heads) const {
    return {problem_.tensors[port], problem_.has(table) ? 0 : batch_, head_ / (problem_.heads / heads),
            sequence_.keys()};
  }

  template <Port kPort>
  __device__ __forceinline__ void load_cache(T* tile, const Matrix<const T>& matrix, int key) const {
    constexpr bool kIsKeys = kPort == kK;
    const Tensor& table = problem_.tensors[kIsKeys ? kKeyPages : kValuePages];
    const Columns columns{0, kIsKeys ? problem_.width : problem_.value_width};
    if constexpr (kIsPlain) return load_whole_rows<kKeys, kWidth>(tile, matrix, key);
    if (!table.is_used) return load_tile<kKeys, kWidth>(tile, PlainRows<const T>{matrix, key}, columns);
    const PagedRows<const T> rows{matrix,
                                  key,
                                  kIsKeys ? arguments_.key_page_rows : arguments_.value_page_rows,
                                  problem_.tensors[kPort].batch_stride,
                                  (kIsKeys ? problem_.key_pages : problem_.value_pages).count,
                                  {table, batch_, 0, problem_.keys}};
    load_tile<kKeys, kWidth>(tile, rows, columns);
  }

  __device__ __forceinline__ RowIndex row_index(int row) const {
    const auto [query, head] = group_.divmod(first_row_ + row);
    return {batch_, head_ + head, query};
  }

  __device__ __forceinline__ void store() {
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r) {
      const RowIndex at = row_index(warp_row() + Output::row(r));
      const bool is_padding = at.query >= sequence_.queries();
      const float factor = finish_row(problem_, at, rows_[r], is_padding, lane_index() % 4 == 0);
#pragma unroll
      for (int c = 0; c < Output::kLaneColumns; ++c)
        output_.at(r, c) = is_padding ? 0 : output_.at(r, c) * factor;
    }
    const Tensor& o = problem_.tensors[kO];
    const Matrix<T> output(o, batch_, head_, sequence_.rows());
    output_.store(q_tile() + warp_row() * kPitch,
                  PackedRows<T>{output, first_row_ + warp_row(), group_, o.head_stride},
                  problem_.value_width);
  }

  __device__ __forceinline__ void merge_warps(int split, int splits) {
    constexpr int kFloats = partial_floats(kWidth);
    static_assert(kWarps * kRows * kFloats * sizeof(float) <= (kRows + 2 * kKeys) * kPitch * sizeof(T));
    float* partials = cuda::dynamic_shared<float>();
    const auto partial_of = [&](int r) {
      return partials + (Output::row(r) * kWarps + warp_index()) * kFloats;
    };
    __syncthreads();
    output_.for_each([&](float value, int r, int c) { partial_of(r)[Output::column(c)] = value; });
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r) {
      if (lane_index() % 4 == 0)
        partial_of(r)[kWidth] = rows_[r].maximum, partial_of(r)[kWidth + 1] = rows_[r].sum;
    }
    __syncthreads();
    const int slices = (problem_.value_width + kMergedColumns - 1) / kMergedColumns;
    const int rows = ::min(problem_.queries * group_.value() - first_row_, int{kRows});
    for (int task = warp_index(); task < rows * slices; task += kWarps) {
      const RowIndex at = row_index(task / slices);
      const MergedColumns merged(partials + task / slices * kWarps * kFloats, kWarps, kFloats, kWidth,
                                 task % slices * kMergedColumns);
      if (splits == 1) {
        merged.template store_output<T>(problem_, sequence_, at);
      } else {
        merged.store_partial(partials_of(arguments_, at) + split * kFloats);
      }
    }
  }

  const Arguments& arguments_;
  const Problem& problem_;
  const FastDivmod& group_;
  int batch_;
  int head_;
  int first_row_;
  Sequence sequence_;
  Band band_;
  OnlineSoftmax<kLaneRows> softmax_;
  Output output_;
  Softmax rows_[kLaneRows];
};

}  // namespace dnnshim::attention
