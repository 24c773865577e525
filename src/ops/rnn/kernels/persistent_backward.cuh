#pragma once

#include "ops/rnn/kernels/persistent_thread.cuh"

namespace dnnshim::rnn {

// A block multiplies the gradients of its own units' slots, for a partial sum of every unit's dh, and sends
// each to the block that has the unit. Sending the gradients instead would have every warp read them all.
//
// All slots make eight segments of the depth. A warp's half is one of its block's segments, for 32 units. In
// a cluster of eight its two halves are for different units, and otherwise it adds them up.
template <class T, int kCells>
class PersistentBackward : PersistentThread<T, kCells> {
  using Base = PersistentThread<T, kCells>;
  using Base::direction_, Base::exists_, Base::lane_, Base::layer_, Base::rank_, Base::shape_, Base::steps_,
      Base::unit_, Base::warp_;
  using typename Base::Math, typename Base::Weights;
  using PartialSum = cuda::Pack<float, kCells>;

  static constexpr int kSegments = 2 * kSlots;
  static_assert(kSegments == kMostClusterBlocks);

 public:
  __device__ __forceinline__ explicit PersistentBackward(const PersistentParams<T>& params)
      : Base(params, true), segments_(kSegments / shape_.cluster_blocks) {}

  __device__ __forceinline__ void run() {
    const int half_depth = shape_.chunks * kWarpDepthBytes / static_cast<int>(sizeof(T));
    const int segments[] = {2 * warp_ % segments_, (2 * warp_ + 1) % segments_};
    const int first_units[] = {2 * warp_ / segments_ * kWarpColumns,
                               (2 * warp_ + 1) / segments_ * kWarpColumns};
    const Weights weights(shape_, warp_, [&](int half, int row, int k) {
      const int unit = first_units[half] + row * Persistence::kWarpUnits + lane_ / Base::kQuad;
      k += (rank_ * segments_ + segments[half]) * half_depth;
      return unit < layer_.hidden.stride && k < kSlots * layer_.hidden.stride
                 ? layer_.recurrent.row(direction_, unit) + k
                 : nullptr;
    });
    source_ = segments_ == 1 ? rank_ : (rank_ * segments_ + segments[0]) / 2;
    first_block_ = first_units[0] / Persistence::kWarpUnits / shape_.warps;
    first_warp_ = first_units[0] / Persistence::kWarpUnits % shape_.warps;
    const int segment_bytes = shape_.state_bytes() / 2;

    const bool is_lstm = layer_.cell == Cell::lstm;
    Inputs next[kCells] = {};
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      dh_[c] = exists_[c] ? carried(layer_.carried_dh, c) : 0;
      dc_[c] = exists_[c] && is_lstm ? carried(layer_.carried_dc, c) : 0;
      after_[c] = exists_[c] && is_lstm ? layer_.cells_before.data[state_.of(c, -1)] : 0;
    }
    fetch<0>(next, steps_);
#pragma unroll 1
    for (int round = 0; round < steps_; ++round) {
      Inputs current[kCells];
#pragma unroll
      for (int c = 0; c < kCells; ++c) current[c] = next[c];
      fetch<1>(next, steps_ - round);
      if (round > 0) collect(round - 1);
      Slots<T> gradients[kCells];
      is_lstm ? compute<Cell::lstm>(current, gradients) : compute<Cell::gru>(current, gradients);
      __syncthreads();
      send(weights.multiply(this->exchange() + segments[0] * segment_bytes,
                            this->exchange() + segments[1] * segment_bytes),
           round);
#pragma unroll
      for (int c = 0; c < kCells; ++c) {
        if (exists_[c]) *slots_at(layer_.d_gates.data + kSlots * output_.of(c), 0) = gradients[c];
      }
      output_.advance(), state_.advance();
      this->time_ += this->time_step_;
    }
    collect(steps_ - 1);
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      if (exists_[c]) carried(layer_.carried_dh, c) = dh_[c];
      if (exists_[c] && is_lstm) carried(layer_.carried_dc, c) = dc_[c];
    }
  }

 private:
  struct Inputs {
    Slots<float> gates;
    float dy;
    float cell;  // before the step, as h is
    T h;
  };

  __device__ float& carried(const Directed<float>& view, int cell) const {
    return view.row(direction_, this->sequence_ + cell * Base::kQuad)[unit_];
  }

  template <int kAhead>
  __device__ __forceinline__ void fetch(Inputs (&inputs)[kCells], int steps_left) const {
    constexpr int kFar = Base::kPrefetchSteps;
    const bool is_lstm = layer_.cell == Cell::lstm;
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      if (exists_[c] && kAhead < steps_left) {
        inputs[c].gates = this->gates()[output_.of(c, kAhead)];
        inputs[c].dy = layer_.dy.data[output_.of(c, kAhead)];
        if (is_lstm) inputs[c].cell = layer_.cells_before.data[state_.of(c, kAhead)];
        if (!is_lstm) inputs[c].h = layer_.h_before.data[state_.of(c, kAhead)];
      }
      if (exists_[c] && kFar < steps_left) {
        cuda::prefetch(this->gates() + output_.of(c, kFar));
        cuda::prefetch(layer_.dy.data + output_.of(c, kFar));
        if (is_lstm) cuda::prefetch(layer_.cells_before.data + state_.of(c, kFar));
        if (!is_lstm) cuda::prefetch(layer_.h_before.data + state_.of(c, kFar));
      }
    }
  }

  // A sequence that does not have the step carries its gradients across it.
  template <Cell kCell>
  __device__ __forceinline__ void compute(const Inputs (&inputs)[kCells], Slots<T> (&gradients)[kCells]) {
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      const bool is_live = this->is_live(c);
      const float before = kCell == Cell::lstm ? inputs[c].cell : static_cast<float>(inputs[c].h);
      float carried = dc_[c];
      const Slots<float> found = Math::template backward<kCell>(dh_[c] + inputs[c].dy, inputs[c].gates,
                                                                before, after_[c], layer_.bounds, carried);
      after_[c] = before;
      if (kCell == Cell::lstm) dc_[c] = is_live ? carried : dc_[c];
      dh_[c] = !is_live ? dh_[c] : kCell == Cell::lstm ? 0 : carried;
      Slots<T> rounded;
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        gradients[c].of[slot] = static_cast<T>(is_live ? found.of[slot] : 0);
        rounded.of[slot] = Weights::rounded(gradients[c].of[slot]);
      }
      const int unit_of_block = warp_ * Persistence::kWarpUnits + lane_ / Base::kQuad;
      *slots_at(this->place_in(this->exchange(), unit_of_block * kSlots, c), 0) = rounded;
    }
  }

  __device__ PartialSum* partial_sum(unsigned round, int source, int warp) const {
    return reinterpret_cast<PartialSum*>(this->exchange() + shape_.gradient_bytes() +
                                         round % 2 * shape_.sums_bytes()) +
           (source * shape_.warps + warp) * kWarpThreads + lane_;
  }

  // Each of a lane's rows belongs to the same lane of another warp, and these follow each other.
  __device__ __forceinline__ void send(const typename Weights::Sums& sums, unsigned round) const {
    int block = first_block_;
    int warp = first_warp_;
#pragma unroll
    for (int i = 0; i < 2 * kSlots; ++i) {
      if (i == kSlots && segments_ > 1) break;
      PartialSum sum;
#pragma unroll
      for (int c = 0; c < kCells; ++c)
        sum.unit[c] = segments_ > 1 ? sums.total(i % kSlots, c) : sums.of(i / kSlots, i % kSlots, c);
      if (this->is_cluster()) {
        cuda::store_to_block(block, partial_sum(round, source_, warp), sum, Base::barrier(round));
      } else {
        *partial_sum(round, source_, warp) = sum;
      }
      if (++warp == shape_.warps) warp = 0, ++block;
    }
    if (this->is_cluster()) this->end_round(round, shape_.sources() * kWarpThreads * sizeof(PartialSum));
  }

  __device__ __forceinline__ void collect(unsigned round) {
    this->wait_for_round(round);
    PartialSum sums[kSegments];
#pragma unroll
    for (int source = 0; source < kSegments; ++source)
      sums[source] = source < kSlots || segments_ == 1 ? *partial_sum(round, source, warp_) : PartialSum{};
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      const auto pair = [&](int first) { return sums[first].unit[c] + sums[first + 1].unit[c]; };
      dh_[c] += (pair(0) + pair(2)) + (pair(4) + pair(6));
    }
  }

  const int segments_;  // of a block
  int source_;
  int first_block_;
  int first_warp_;
  Cursor output_ = this->cursor(layer_.dy);
  Cursor state_ = this->cursor(layer_.h_before);
  float dh_[kCells];
  float dc_[kCells];
  float after_[kCells];  // the cell state that the step left
};

}  // namespace dnnshim::rnn
