#pragma once

#include "ops/attention/hopper/query_sums.cuh"

namespace dnnshim::attention::hopper {

// The gradients are divided among kernels as on mma.sync, and so repeat bit for bit, unless the kernel of dK
// and dV also sums dQ. The weights are computed while dP is.
template <class T, Config kConfig>
class Backward : Consumer<T, kConfig> {
  using Base = Consumer<T, kConfig>;
  using Base::kColumns, Base::kLaneRows, Base::problem_, Base::shared_, Base::work_;
  using typename Base::Products, typename Base::Rounded, typename Base::WarpScores;

  static constexpr bool kIsByKey = kConfig.is_by_key();
  static constexpr bool kNeedsDs = kConfig.kernel != Kernel::value_gradient;
  static constexpr bool kSumsDv = kIsByKey && kConfig.kernel != Kernel::key_gradient;
  // At the exponentials. Wider heads lose by it.
  static constexpr bool kTakesTurns = kConfig.width == 64 && !kConfig.sums_dq;

 public:
  static __device__ __forceinline__ void run(const Params& params, int warp) {
    if (kTakesTurns) Base::offer_first_turn(warp);
    Shared<T, kConfig> shared;
    for_each_work<kConfig>(params, [&](auto work) { Backward(params, shared, work, warp).sum_gradients(); });
    if constexpr (kConfig.sums_dq) matrix::wait_for_bulk_reads();
  }

 private:
  using Base::Base;

  __device__ __forceinline__ void sum_gradients() {
    if constexpr (!kIsByKey) find_row_terms();
    if (kIsByKey && !work_.is_empty()) shared_.kept.wait();
    if (!kIsByKey && work_.is_empty()) shared_.kept.release();
#pragma unroll 1
    for (int head = work_.first_head; head < work_.end_head; ++head) {
#pragma unroll 1
      for (int column = work_.columns.first; column < work_.columns.end; column += kColumns)
        take_columns(head, column, head + 1 == work_.end_head && column + kColumns >= work_.columns.end);
    }
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r) {
      const bool is_valid = this->row_of(r) < work_.band.rows;
      if constexpr (kNeedsDs) this->store_row(gradient_, r, kIsByKey ? kDk : kDq, 1, is_valid);
      if constexpr (kSumsDv) this->store_row(dv_, r, kDv, problem_.value_factor, is_valid);
    }
  }

  // O is streamed in the place of V, and sum(dO * O) is the diagonal of what would be dP.
  __device__ __forceinline__ void find_row_terms() {
    const Matrix<const float> given(problem_.tensors[kStatistics], work_.batch, work_.first_head,
                                    work_.sequence.queries());
    float statistics[kLaneRows];
    float sums[kLaneRows] = {};
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r)
      statistics[r] = this->row_of(r) < given.rows ? *given.row(this->row_of(r)) : -INFINITY;
    shared_.kept.wait();
#pragma unroll 1
    for (int first = 0; first < kConfig.rows(); first += kColumns) {
      Products products{Uninitialized()};
      shared_.seconds.wait();
      this->start_dot_products(products, 1);
      Base::template wait_for<0>(products);
      shared_.seconds.release();
      const int diagonal = this->warp_row() + Products::row(0) - first - Products::column(0);
      products.for_each([&](float product, int r, int c) {
        if (c / 2 * 8 + c % 2 - 8 * r == diagonal) sums[r] = product;
      });
    }
#pragma unroll
    for (int r = 0; r < kLaneRows; ++r) {
      terms_[r] = terms_of(problem_, statistics[r], cuda::reduce_warp(sums[r], cuda::Add(), kQuadLanes));
      if (lane_index() % kQuadLanes == 0)
        row_terms_of(this->arguments_, work_.batch, work_.first_head)[this->row_of(r)] = terms_[r];
    }
  }

  __device__ __forceinline__ void take_columns(int head, int column, bool is_last) {
    const auto terms = [&](int r, int c) {
      return kIsByKey ? shared_.terms_tile()[Products::column(c)] : terms_[r];
    };
    WarpScores weights = this->scores_at(head, column);
    Products dp{Uninitialized()};
    shared_.firsts.wait();
    this->start_dot_products(weights, 0);
    shared_.seconds.wait();
    if constexpr (kNeedsDs) this->start_dot_products(dp, 1);
    const bool has_dropout = kConfig.is_general && problem_.has_dropout;
    typename WarpScores::Kept kept;
    if (has_dropout) kept = weights.draw_dropout();

    Base::template wait_for<kNeedsDs ? 1 : 0>(weights);
    if constexpr (kTakesTurns) this->take_turn();
    if constexpr (kConfig.is_general) {
      this->scale_and_add(weights);
    } else {
      weights.scale();
    }
    weights.template exponentiate<kConfig.is_general>(work_.band,
                                                      [&](int r, int c) { return terms(r, c).statistic; });
    if constexpr (kConfig.sums_dq) weights.zero_rows_past(work_.band);
    if constexpr (kNeedsDs) this->finish_weights(weights);
    if constexpr (kTakesTurns) this->pass_turn();
    if constexpr (kNeedsDs) Base::template wait_for<0>(dp);
    if (is_last && !kConfig.sums_dq) shared_.kept.release();
    if constexpr (!kSumsDv) shared_.seconds.release();

    [[maybe_unused]] Rounded ds;
    [[maybe_unused]] Rounded kept_weights;
    if constexpr (kNeedsDs) {
      if (has_dropout) kept.apply_to(dp);
      weights.turn_into_ds(dp, [&](int r, int c) { return terms(r, c).delta; });
      ds.set(dp);
    }
    if constexpr (kSumsDv) {
      if (has_dropout) kept.apply_to(weights);
      kept_weights.set(weights);
      this->start_product(dv_, kept_weights, 1);
    }
    if constexpr (kConfig.sums_dq) return sum_dk_and_dq(ds, head, column, is_last);
    if constexpr (kNeedsDs) this->start_product(gradient_, ds, 0);
    if constexpr (kSumsDv) {
      Base::template wait_for<kNeedsDs ? 1 : 0>(dv_);
      shared_.seconds.release();
    }
    if constexpr (kNeedsDs) Base::template wait_for<0>(gradient_);
    kIsByKey ? shared_.firsts.release_by_thread() : shared_.firsts.release();
  }

  // Each warpgroup takes a panel of dS or of K, over the keys of both. Its additions overlap dK's product.
  __device__ __forceinline__ void sum_dk_and_dq(Rounded& ds, int head, int column, bool is_last) {
    constexpr int kPanelBytes = kConfig.rows() * matrix::kPanelRowBytes;
    share_ds(ds);
    const int query_panel = kConfig.width == kPanelColumns ? this->warpgroup() : 0;
    const int panel = this->warpgroup() - query_panel;
    const matrix::SharedOperand<true> left(
        matrix::shared_address(shared_.ds_tile()) + query_panel * kPanelBytes, kConfig.rows());
    const matrix::SharedOperand<true> keys(matrix::shared_address(shared_.kept_tile(0)) + panel * kPanelBytes,
                                           kConfig.rows());
    typename QuerySums<T>::Sums dq{Uninitialized()};
    shared_.read_ds.wait();
    matrix::start_wgmma_batch();
#pragma unroll
    for (int s = 0; s < kConfig.rows() / Base::kSliceColumns; ++s)
      matrix::wgmma<T, true>(dq.values[0], matrix::TransposedLeft{left.slice(s)}, keys.slice(s), s > 0);
    matrix::end_wgmma_batch();
    this->start_product(gradient_, ds, 0);
    Base::template wait_for<1>(dq);
    matrix::pin(dv_.values);
    shared_.seconds.release();
    shared_.read_ds.release();
    if (is_last) shared_.kept.release();
    QuerySums<T>(this->arguments_, work_.batch * problem_.heads + head,
                 column + query_panel * QuerySums<T>::kRows, panel)
        .template add<kConfig.dq_bytes()>(dq, shared_.dq_staging(this->warp_));
    Base::template wait_for<0>(gradient_);
    shared_.firsts.release_by_thread();
  }

  __device__ __forceinline__ void share_ds(const Rounded& ds) {
    constexpr int kPanelSlices = matrix::kPanelSlices;
    const int first =
        (this->warp_row() + lane_index() % 16) * matrix::kPanelRowBytes + lane_index() / 16 * kVectorBytes;
    shared_.written_ds.acquire();
#pragma unroll
    for (int s = 0; s < kColumns / Base::kSliceColumns; ++s) {
      matrix::stmatrix_x4(matrix::shared_address(shared_.ds_tile()) +
                              s / kPanelSlices * kConfig.rows() * matrix::kPanelRowBytes +
                              (matrix::swizzled(first) ^ s % kPanelSlices * matrix::kSliceBytes),
                          ds.slices[s]);
    }
    matrix::fence_async_proxy();
    shared_.written_ds.commit();
  }

  RowTerms terms_[kLaneRows] = {};
  typename Base::Output gradient_;  // dQ or dK
  typename Base::Output dv_;
};

}  // namespace dnnshim::attention::hopper
