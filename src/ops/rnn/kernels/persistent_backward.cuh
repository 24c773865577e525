#pragma once

#include "ops/rnn/kernels/persistent_thread.cuh"

namespace dnnshim::rnn {

// A block multiplies the gradients of its own units' slots, for a partial sum of every unit's dh, and sends
// each to the block that has the unit. Sending the gradients instead would have every warp read them all.
//
// All slots make eight segments of the depth. A warp's half is one of its block's segments, for 32 units. In
// a cluster of eight its two halves are for different units, and otherwise it adds them up.
template <class T, int kCells, class Precision>
class PersistentBackward : PersistentThread<T, kCells, Precision> {
  using Base = PersistentThread<T, kCells, Precision>;
  using Base::direction_, Base::exists_, Base::kStages, Base::lane_, Base::layer_, Base::rank_, Base::shape_,
      Base::steps_, Base::unit_, Base::warp_;
  using typename Base::Math, typename Base::Weights;
  using PartialSum = cuda::Pack<float, kCells>;

  static constexpr int kSegments = 2 * kSlots;
  static_assert(kSegments == kMostClusterBlocks);

  // A warp's partial sums from one source.
  static constexpr int kSourceBytes = kWarpThreads * sizeof(PartialSum);

 public:
  __device__ __forceinline__ explicit PersistentBackward(const PersistentParams<T>& params)
      : Base(params, true) {}

  __device__ __forceinline__ void run() {
    const int half_depth = shape_.chunks * kWarpDepthBytes / static_cast<int>(sizeof(T));
    const int count = kSegments / shape_.cluster_blocks;
    const int segments[] = {2 * warp_ % count, (2 * warp_ + 1) % count};
    const int first_units[] = {2 * warp_ / count * kWarpColumns, (2 * warp_ + 1) / count * kWarpColumns};
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      dh_[c] = exists_[c] ? carried(layer_.carried_dh, c) : 0;
      dc_[c] = exists_[c] && layer_.cell == Cell::lstm ? carried(layer_.carried_dc, c) : 0;
      after_[c] = exists_[c] ? states_.before(c) : 0;
    }
    for (int round = 0; round < kStages - 1; ++round) fetch(round);
    const Weights weights(shape_, warp_, [&](int half, int row, int k) {
      const int unit = first_units[half] + row * Persistence::kWarpUnits + lane_ / Base::kQuad;
      k += (rank_ * count + segments[half]) * half_depth;
      return unit < layer_.hidden.stride && k < kSlots * layer_.hidden.stride
                 ? layer_.recurrent.row(direction_, unit) + k
                 : nullptr;
    });
    const int start = shape_.exchange_start(true);
    const unsigned halves[] = {this->address_of_b(start + segments[0] * shape_.state_bytes() / 2),
                               this->address_of_b(start + segments[1] * shape_.state_bytes() / 2)};
    gradient_place_ =
        this->kept(start + this->place_of((warp_ * Persistence::kWarpUnits + lane_ / Base::kQuad) * kSlots));
    find_targets(first_units[0] / Persistence::kWarpUnits,
                 count == 1 ? rank_ : (rank_ * count + segments[0]) / 2);
    auto d_gates = this->template cursor<Slots<T>>(layer_.d_gates);
    const int sums_bytes = this->kept(shape_.sums_bytes());
    int buffer = 0;
#pragma unroll 1
    for (int round = 0; round < steps_; ++round) {
      fetch(round + kStages - 1);
      cuda::wait_for_copy_batches<kStages - 1>();
      Inputs inputs[kCells];
#pragma unroll
      for (int c = 0; c < kCells; ++c)
        inputs[c] = {*slots_at(gates_stage(round, c), 0), cuda::load<2>(scalars_stage(round, c))};
      if (round > 0) collect(round - 1, buffer);
      buffer ^= sums_bytes;
      Slots<T> gradients[kCells];
      layer_.cell == Cell::lstm ? compute<Cell::lstm>(inputs, gradients)
                                : compute<Cell::gru>(inputs, gradients);
      __syncthreads();
      const auto sums = weights.multiply(halves, sends_both_halves());
      sends_both_halves() ? send<2 * kSlots>(sums, round, buffer) : send<kSlots>(sums, round, buffer);
#pragma unroll
      for (int c = 0; c < kCells; ++c) {
        if (exists_[c]) d_gates[c] = gradients[c];
      }
      d_gates.advance();
      this->time_ += this->time_step_;
    }
    collect(steps_ - 1, buffer);
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      if (exists_[c]) carried(layer_.carried_dh, c) = dh_[c];
      if (exists_[c] && layer_.cell == Cell::lstm) carried(layer_.carried_dc, c) = dc_[c];
    }
  }

 private:
  struct Inputs {
    Slots<float> gates;
    cuda::Pack<float, 2> scalars;  // dy, and the state before the step
  };

  __device__ bool sends_both_halves() const { return shape_.cluster_blocks == kSegments; }

  __device__ float& carried(const Directed<float>& view, int cell) const {
    return view.row(direction_, this->sequence_ + cell * Base::kQuad)[unit_];
  }

  __device__ __forceinline__ float* gates_stage(unsigned round, int cell) const {
    return this->input(round % kStages * kCells + cell);
  }

  // Two pairs share a vector.
  __device__ __forceinline__ float* scalars_stage(unsigned round, int cell) const {
    const int pair = round % kStages * kCells + cell;
    return this->input(kStages * kCells + pair / 2) + pair % 2 * 2;
  }

  __device__ __forceinline__ void fetch(int round) {
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      if (!exists_[c] || round >= steps_) continue;
      cuda::copy_to_shared<kSlots>(gates_stage(round, c), gates_[c].of);
      cuda::copy_to_shared<1>(scalars_stage(round, c), &dy_[c]);
      cuda::copy_to_shared<1>(scalars_stage(round, c) + 1, &states_[c]);
    }
    cuda::end_copy_batch();
    gates_.advance(), dy_.advance(), states_.advance();
  }

  // A sequence that does not have the step carries its gradients across it.
  template <Cell kCell>
  __device__ __forceinline__ void compute(const Inputs (&inputs)[kCells], Slots<T> (&gradients)[kCells]) {
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      const bool is_live = this->is_live(c);
      const auto [dy, before] = inputs[c].scalars.unit;
      float carried = dc_[c];
      Slots<float> found = Math::template backward<kCell>(dh_[c] + dy, inputs[c].gates, before, after_[c],
                                                          layer_.bounds, carried);
      after_[c] = before;
      if (kCell == Cell::lstm) dc_[c] = is_live ? carried : dc_[c];
      dh_[c] = !is_live ? dh_[c] : kCell == Cell::lstm ? 0 : carried;
#pragma unroll
      for (float& gradient : found.of) gradient = is_live ? gradient : 0;
      gradients[c] = cuda::detail::same_bits<Slots<T>>(cuda::narrow<T, kSlots>(found.of));
      Slots<T> rounded;
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) rounded.of[slot] = Weights::rounded(gradients[c].of[slot]);
      *Base::template shared<Slots<T>>(gradient_place_ + c * kVectorBytes) = rounded;
    }
  }

  // Each of a lane's rows belongs to the same lane of another warp, and these follow each other from
  // `first_warp` of the cluster on.
  __device__ __forceinline__ void find_targets(int first_warp, int source) {
    const int start = shape_.exchange_start(true) + shape_.gradient_bytes() + lane_ * sizeof(PartialSum);
    const int warp_bytes = shape_.sources() * kSourceBytes;
    sums_place_ = this->kept(start + warp_ * warp_bytes);
#pragma unroll
    for (int i = 0; i < 2 * kSlots; ++i) {
      const int warp = first_warp + i;
      targets_[i] = this->kept(warp / shape_.warps << kBlockShift |
                               (start + warp % shape_.warps * warp_bytes + source * kSourceBytes));
    }
  }

  template <int kRows>
  __device__ __forceinline__ void send(const typename Weights::Sums& sums, unsigned round, int buffer) const {
    const auto sum_of = [&](int i) {
      PartialSum sum;
#pragma unroll
      for (int c = 0; c < kCells; ++c)
        sum.unit[c] = kRows == kSlots ? sums.total(i, c) : sums.of(i / kSlots, i % kSlots, c);
      return sum;
    };
    if (kRows == kSlots && !this->is_cluster()) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) *Base::template shared<PartialSum>(targets_[i] + buffer) = sum_of(i);
      return;
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      cuda::store_to_block(
          targets_[i] >> kBlockShift,
          Base::template shared<PartialSum>((targets_[i] & ((1 << kBlockShift) - 1)) + buffer), sum_of(i),
          Base::barrier(round));
    }
    this->end_round(round, kRows * kSourceBytes);
  }

  __device__ __forceinline__ void collect(unsigned round, int buffer) {
    this->wait_for_round(round);
    const PartialSum* first = Base::template shared<PartialSum>(sums_place_ + buffer);
    PartialSum sums[kSegments] = {};
#pragma unroll
    for (int source = 0; source < kSegments; ++source) {
      if (source < kSlots || sends_both_halves()) sums[source] = first[source * kWarpThreads];
    }
#pragma unroll
    for (int c = 0; c < kCells; ++c) {
      const auto pair = [&](int source) { return sums[source].unit[c] + sums[source + 1].unit[c]; };
      dh_[c] += (pair(0) + pair(2)) + (pair(4) + pair(6));
    }
  }

  static constexpr int kBlockShift = 24;

  Cursor<Slots<float>> gates_ = this->template cursor<Slots<float>>(layer_.gates);
  Cursor<float> dy_ = this->template cursor<float>(layer_.dy);
  Cursor<float> states_ = this->template cursor<float>(layer_.cells_before);
  int gradient_place_;
  int sums_place_;
  int targets_[2 * kSlots];  // a block, and under it the place there
  float dh_[kCells];
  float dc_[kCells];
  float after_[kCells];  // the state that the step left
};

}  // namespace dnnshim::rnn
