#pragma once

#include "ops/rnn/kernels/persistent_thread.cuh"

namespace dnnshim::rnn {

// A warp's rows are the slots of its eight units, ordered so that a thread gets all sums of its cells. It
// then stores their h in every block of the cluster.
template <class T, int kCells, class Precision>
class PersistentForward : PersistentThread<T, kCells, Precision> {
  using Base = PersistentThread<T, kCells, Precision>;
  using Base::direction_, Base::exists_, Base::kStages, Base::lane_, Base::layer_, Base::shape_, Base::steps_,
      Base::unit_;
  using typename Base::Math, typename Base::Weights;

  // The vectors in a warp's h.
  static constexpr int kVectors = Persistence::kWarpUnits / Weights::kVector * kCells * Base::kQuad;

 public:
  __device__ __forceinline__ explicit PersistentForward(const PersistentParams<T>& params)
      : Base(params, false) {}

  __device__ __forceinline__ void run() {
    const int half_depth = shape_.chunks * kWarpDepthBytes / static_cast<int>(sizeof(T));
    for (int turn = 0; turn < kStages - 1; ++turn) fetch(turn);
    const Weights weights(shape_, this->warp_, [&](int half, int slot, int k) {
      k += half * half_depth;
      return unit_ < layer_.hidden.stride && k < layer_.hidden.stride
                 ? layer_.recurrent.row(direction_, unit_ * kSlots + slot) + k
                 : nullptr;
    });
    auto gates = this->template cursor<Slots<float>>(layer_.gates);
    auto h_after = this->template cursor<T>(layer_.h_after);
    auto cells_after = this->template cursor<float>(layer_.cells_after);
    if (unit_ < layer_.hidden.stride) bias_ = *slots_at(layer_.bias.row(direction_, 0), unit_);
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      h_[c] = exists_[c] ? static_cast<float>(h_after.before(c)) : 0;
      states_[c] = exists_[c] ? cells_after.before(c) : 0;
    }
    const int start = shape_.exchange_start(false);
    const unsigned halves[] = {this->address_of_b(start),
                               this->address_of_b(start + shape_.state_bytes() / 2)};
    h_place_ = this->kept(start + this->place_of(unit_));
    vector_place_ =
        this->kept(start + (unit_ - lane_ / Base::kQuad) / Weights::kVector * Weights::kMatrixBytes +
                   lane_ % kVectors * (2 / kCells) * kVectorBytes);
    const int state_bytes = this->kept(shape_.state_bytes());
    int buffer = 0;
    share_h(0, buffer);
#pragma unroll 1
    for (int turn = 0; turn < steps_; ++turn) {
      fetch(turn + kStages - 1);
      cuda::wait_for_copy_batches<kStages - 1>();
      Slots<float> slots[kCells];
#pragma unroll
      for (int c = 0; c < kCells; ++c) slots[c] = *slots_at(stage(turn, c), 0);
      const unsigned b[] = {halves[0] + buffer, halves[1] + buffer};
      buffer ^= state_bytes;
      this->wait_for_round(turn);
      const auto sums = weights.multiply(b, false);
      layer_.cell == Cell::lstm ? compute<Cell::lstm>(sums, slots) : compute<Cell::gru>(sums, slots);
      share_h(turn + 1, buffer);
#pragma unroll
      for (int c = 0; c < kCells; ++c) {
        if (exists_[c]) h_after[c] = static_cast<T>(h_[c]);
        if (exists_[c] && layer_.is_training) cells_after[c] = states_[c], gates[c] = slots[c];
      }
      gates.advance(), h_after.advance(), cells_after.advance();
      this->time_ += this->time_step_;
    }
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      if (exists_[c]) cells_after.before(c) = states_[c];
    }
    // No block may end while stores to it are on their way.
    this->wait_for_round(steps_);
  }

 private:
  __device__ __forceinline__ float* stage(unsigned turn, int cell) const {
    return this->input(turn % kStages * kCells + cell);
  }

  __device__ __forceinline__ void fetch(int turn) {
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      if (exists_[c] && turn < steps_) cuda::copy_to_shared<kSlots>(stage(turn, c), coming_[c].of);
    }
    cuda::end_copy_batch();
    coming_.advance();
  }

  template <Cell kCell>
  __device__ __forceinline__ void compute(const typename Weights::Sums& sums, Slots<float> (&slots)[kCells]) {
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      const Slots<float> from_h{{sums.total(0, c), sums.total(1, c), sums.total(2, c), sums.total(3, c)}};
      float state = states_[c];
      const float h = Math::template forward<kCell>(slots[c], from_h, bias_, layer_.bounds, state);
      h_[c] = this->is_live(c) ? h : h_[c];
      states_[c] = this->is_live(c) ? state : states_[c];
    }
  }

  // The warp writes its own block's copy, and reads it back as whole vectors for the others.
  __device__ __forceinline__ void share_h(unsigned round, int buffer) const {
#pragma unroll
    for (int c = 0; c < kCells; ++c)
      *Base::template shared<T>(h_place_ + buffer + c * kVectorBytes) =
          Weights::rounded(static_cast<T>(h_[c]));
    if (!this->is_cluster()) return;
    __syncwarp();
    uint4* const place = Base::template shared<uint4>(vector_place_ + buffer);
    const uint4 vector = *place;
#pragma unroll
    for (int first = 0; first < kMostClusterBlocks; first += kWarpThreads / kVectors) {
      const int block = first + lane_ / kVectors;
      if (block < shape_.cluster_blocks && block != this->rank_)
        cuda::store_to_block(block, place, vector, Base::barrier(round));
    }
    this->end_round(round, (shape_.cluster_blocks - 1) * kVectors * kVectorBytes);
  }

  Cursor<Slots<float>> coming_ = this->template cursor<Slots<float>>(layer_.gates);
  int h_place_;
  int vector_place_;
  Slots<float> bias_{};
  float h_[kCells];
  float states_[kCells];
};

}  // namespace dnnshim::rnn
