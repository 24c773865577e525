#pragma once

#include "ops/rnn/kernels/cells.cuh"

namespace dnnshim::rnn {

// What the steps of one layer read and write. At each turn the first direction takes that step, and the
// second the one as far from the end.
template <class T>
struct Layer {
  using Real = cuda::RealFor<T>;

  constexpr int time(int direction, int turn) const {
    return direction == 0 ? turn : sequences.steps - 1 - turn;
  }
  constexpr std::int64_t row(int direction, int turn, std::int64_t sequence) const {
    return std::int64_t{time(direction, turn)} * sequences.batch + sequence;
  }

  Cell cell = Cell::lstm;
  bool is_projected = false;
  bool is_training = false;
  int directions = 1;
  Padding hidden{};
  Sequences sequences{};
  Bounds<Real> bounds{};

  Directed<Real> bias{};    // one row, of both products
  Directed<T> recurrent{};  // packed, and transposed in backward data

  Directed<Real> gates{};
  Directed<T> h_before{};
  Directed<T> h_after{};
  Directed<Real> cells_before{};
  Directed<Real> cells_after{};
  Directed<T> unprojected{};

  Directed<Real> dy{};
  Directed<Real> carried_dh{};  // a row for each sequence: what reaches h by another way than the product
  Directed<Real> carried_dc{};
  Directed<T> dh{};
  Directed<T> d_gates{};
};

template <class V>
__device__ __forceinline__ Slots<V>* slots_at(V* row, int unit) {
  return reinterpret_cast<Slots<V>*>(row) + unit;
}

}  // namespace dnnshim::rnn
