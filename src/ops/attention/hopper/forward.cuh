#pragma once

#include "ops/attention/hopper/consumer.cuh"
#include "ops/attention/kernels/online_softmax.cuh"

namespace dnnshim::attention::hopper {

// A warpgroup computes one tile's softmax while the tile before it is multiplied by V. The warpgroups also
// take turns to start their products, so that one's softmax falls within another's products.
template <class T, Config kConfig>
class Forward : Consumer<T, kConfig> {
  using Base = Consumer<T, kConfig>;
  using Base::kColumns, Base::problem_, Base::shared_, Base::work_;
  using typename Base::WarpScores;

  // The widest heads' products are long enough to hide the softmax in any order.
  static constexpr bool kTakesTurns = kConfig.width < kWidestHead && kConfig.blocks == 1;

 public:
  static __device__ __forceinline__ void run(const Params& params, int warp) {
    if (kTakesTurns) Base::offer_first_turn(warp);
    Shared<T, kConfig> shared;
    for_each_work<kConfig>(params, [&](auto work) { Forward(params, shared, work, warp).attend(); });
  }

 private:
  __device__ __forceinline__ Forward(const Params& params, Shared<T, kConfig>& shared,
                                     const Work<kConfig>& work, int warp)
      : Base(params, shared, work, warp), softmax_(kConfig.is_general ? 1 : problem_.scale) {}

  __device__ __forceinline__ void attend() {
    if constexpr (kConfig.blocks > 1) {
      if (!work_.is_empty()) take_keys_in_order();
    } else if (!work_.is_empty()) {
      take_keys();
    }
    // Two lanes of a quad each finish one of its rows.
    const int mine = lane_index() % Base::kLaneRows;
    Softmax totals[Base::kLaneRows];
#pragma unroll
    for (int r = 0; r < Base::kLaneRows; ++r)
      totals[r] = softmax_.total(r, this->row_of(r) >= work_.band.rows);
    const int queries = work_.sequence.queries();
    const float factor = finish_row(problem_, {work_.batch, work_.first_head, this->row_of(mine)},
                                    mine == 0 ? totals[0] : totals[1], this->row_of(mine) >= queries,
                                    lane_index() % kQuadLanes == mine);
#pragma unroll
    for (int r = 0; r < Base::kLaneRows; ++r)
      this->store_row(output_, r, kO, __shfl_sync(~0U, factor, lane_index() - mine + r),
                      this->row_of(r) < queries);
  }

  // With two blocks on a multiprocessor, four warpgroups hide each other's latencies.
  __device__ __forceinline__ void take_keys_in_order() {
    shared_.kept.wait();
#pragma unroll 1
    for (int key = work_.columns.first; key < work_.columns.end; key += kColumns) {
      shared_.firsts.wait();
      if (!this->has_part_in(key)) {
        shared_.firsts.release();
        shared_.seconds.wait();
        shared_.seconds.release();
        continue;
      }
      WarpScores scores = this->scores_at(work_.first_head, key);
      draw_dropout(scores);
      this->start_dot_products(scores, 0);
      Base::template wait_for<0>(scores);
      exponentiate(scores);
      typename Base::Rounded weights;
      weights.set(scores);
      softmax_.correct(output_);
      shared_.seconds.wait();
      this->start_product(output_, weights, 1);
      Base::template wait_for<0>(output_);
      shared_.seconds.release();
    }
    shared_.kept.release();
  }

  __device__ __forceinline__ void take_keys() {
    typename Base::Rounded weights;
    shared_.kept.wait();
    {
      WarpScores scores = this->scores_at(work_.first_head, work_.columns.first);
      shared_.firsts.wait();
      this->start_dot_products(scores, 0);
      draw_dropout(scores);
      Base::template wait_for<0>(scores);
      exponentiate(scores);
      weights.set(scores);
    }
#pragma unroll 1
    for (int key = work_.columns.first + kColumns; key < work_.columns.end; key += kColumns) {
      WarpScores scores = this->scores_at(work_.first_head, key);
      shared_.firsts.wait();
      if constexpr (kTakesTurns) this->take_turn();
      this->start_dot_products(scores, 0);
      shared_.seconds.wait();
      this->start_product(output_, weights, 1);
      if constexpr (kTakesTurns) this->pass_turn();
      draw_dropout(scores);
      Base::template wait_for<1>(scores);
      exponentiate(scores);
      this->finish_weights(scores);
      Base::template wait_for<0>(output_);
      shared_.seconds.release();
      weights.set(scores);
      softmax_.correct(output_);
    }
    shared_.kept.release();
    shared_.seconds.wait();
    this->start_product(output_, weights, 1);
    Base::template wait_for<0>(output_);
    shared_.seconds.release();
  }

  __device__ __forceinline__ void exponentiate(WarpScores& scores) {
    if constexpr (kConfig.is_general) {
      this->scale_and_add(scores);
      // Loads of the bias may still be in flight, and TMA is about to overwrite it.
      if (problem_.has(kBias)) matrix::fence_async_proxy();
    }
    shared_.firsts.release();
    scores.hide_outside(work_.band);
    softmax_.exponentiate(scores);
    if (kConfig.is_general && problem_.has_dropout) kept_.apply_to(scores);
  }

  __device__ __forceinline__ void draw_dropout(const WarpScores& scores) {
    if (kConfig.is_general && problem_.has_dropout) kept_ = scores.draw_dropout();
  }

  typename WarpScores::Kept kept_;
  typename Base::Output output_;
  OnlineSoftmax<Base::kLaneRows> softmax_;
};

}  // namespace dnnshim::attention::hopper
