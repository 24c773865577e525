#pragma once

#include "ops/rnn/kernels/persistent_thread.cuh"

namespace dnnshim::rnn {

// A warp's rows are the slots of its eight units, ordered so that a thread gets all sums of its cells. It
// then stores their h in every block of the cluster.
template <class T, int kCells>
class PersistentForward : PersistentThread<T, kCells> {
  using Base = PersistentThread<T, kCells>;
  using Base::direction_, Base::exists_, Base::lane_, Base::layer_, Base::shape_, Base::steps_, Base::unit_;
  using typename Base::Math, typename Base::Weights;

 public:
  __device__ __forceinline__ explicit PersistentForward(const PersistentParams<T>& params)
      : Base(params, false) {}

  __device__ __forceinline__ void run() {
    const int half_depth = shape_.chunks * kWarpDepthBytes / static_cast<int>(sizeof(T));
    const Weights weights(shape_, this->warp_, [&](int half, int slot, int k) {
      k += half * half_depth;
      return unit_ < layer_.hidden.stride && k < layer_.hidden.stride
                 ? layer_.recurrent.row(direction_, unit_ * kSlots + slot) + k
                 : nullptr;
    });
    const bool is_lstm = layer_.cell == Cell::lstm;
    bias_ = layer_.biases(direction_, unit_);
    Cursor input = this->cursor(layer_.gates, kSlots);
    Cursor output = this->cursor(layer_.h_after);
    Slots<float> next[kCells] = {};
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      h_[c] = exists_[c] ? layer_.h_after.data[output.of(c, -1)] : static_cast<T>(0.0F);
      cells_[c] = exists_[c] && is_lstm ? layer_.cells_after.data[output.of(c, -1)] : 0;
      if (exists_[c]) next[c] = this->gates()[input.of(c)];
    }
    share_h(0);
#pragma unroll 1
    for (int turn = 0; turn < steps_; ++turn) {
      Slots<float> current[kCells];
#pragma unroll
      for (int c = 0; c < kCells; ++c) {
        current[c] = next[c];
        if (exists_[c] && turn + 1 < steps_) next[c] = this->gates()[input.of(c, 1)];
        if (exists_[c] && turn + Base::kPrefetchSteps < steps_)
          cuda::prefetch(&this->gates()[input.of(c, Base::kPrefetchSteps)]);
      }
      this->wait_for_round(turn);
      const auto sums = weights.multiply(state(turn), state(turn) + shape_.state_bytes() / 2);
      is_lstm ? compute<Cell::lstm>(sums, current) : compute<Cell::gru>(sums, current);
      if (turn + 1 < steps_) share_h(turn + 1);
#pragma unroll
      for (int c = 0; c < kCells; ++c) {
        if (exists_[c]) layer_.h_after.data[output.of(c)] = h_[c];
        if (exists_[c] && is_lstm && (layer_.is_training || turn + 1 == steps_))
          layer_.cells_after.data[output.of(c)] = cells_[c];
        if (exists_[c] && layer_.is_training) this->gates()[input.of(c)] = current[c];
      }
      input.advance(), output.advance();
      this->time_ += this->time_step_;
    }
  }

 private:
  __device__ char* state(unsigned round) const { return this->exchange() + round % 2 * shape_.state_bytes(); }

  template <Cell kCell>
  __device__ __forceinline__ void compute(const typename Weights::Sums& sums, Slots<float> (&gates)[kCells]) {
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      const Slots<float> from_h{{sums.total(0, c), sums.total(1, c), sums.total(2, c), sums.total(3, c)}};
      float state = kCell == Cell::lstm ? cells_[c] : static_cast<float>(h_[c]);
      const auto h =
          static_cast<T>(Math::template forward<kCell>(gates[c], from_h, bias_, layer_.bounds, state));
      h_[c] = this->is_live(c) ? h : h_[c];
      if (kCell == Cell::lstm) cells_[c] = this->is_live(c) ? state : cells_[c];
    }
  }

  // The warp writes its own block's copy, and reads it back as whole vectors for the others.
  __device__ __forceinline__ void share_h(unsigned round) const {
    constexpr int kVectors = Persistence::kWarpUnits / Weights::kVector * kCells * Base::kQuad;
#pragma unroll
    for (int c = 0; c < kCells; ++c) *this->place_in(state(round), unit_, c) = Weights::rounded(h_[c]);
    if (!this->is_cluster()) return;
    __syncwarp();
    const int first_unit = unit_ - lane_ / Base::kQuad;
    uint4* const place = reinterpret_cast<uint4*>(state(round)) +
                         first_unit / Weights::kVector * Persistence::kColumns +
                         lane_ % kVectors * (2 / kCells);
    const uint4 vector = *place;
#pragma unroll
    for (int first = 0; first < kMostClusterBlocks; first += kWarpThreads / kVectors) {
      const int block = first + lane_ / kVectors;
      if (block < shape_.cluster_blocks && block != this->rank_)
        cuda::store_to_block(block, place, vector, Base::barrier(round));
    }
    this->end_round(round, (shape_.cluster_blocks - 1) * kVectors * kVectorBytes);
  }

  Slots<float> bias_;
  T h_[kCells];
  float cells_[kCells];
};

}  // namespace dnnshim::rnn
