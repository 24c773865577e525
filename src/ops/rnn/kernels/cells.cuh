#pragma once

#include <cmath>

#include "cuda/exponential.cuh"
#include "cuda/reciprocal.cuh"
#include "ops/rnn/kernels/views.cuh"

// The arithmetic of one unit of an LSTM or a GRU, for one step of one sequence.
namespace dnnshim::rnn {

template <class V>
struct alignas(kSlots * sizeof(V)) Slots {
  V of[kSlots];
};

template <class To, class From>
__device__ __forceinline__ Slots<To> converted(const Slots<From>& slots) {
  return {{static_cast<To>(slots.of[0]), static_cast<To>(slots.of[1]), static_cast<To>(slots.of[2]),
           static_cast<To>(slots.of[3])}};
}

// kIsFast is for products on tensor cores, whose rounding hides an error of a few ulps in these.
template <class Real, bool kIsFast>
struct Activations {
  static __device__ __forceinline__ Real sigmoid(Real x) {
    if constexpr (kIsFast) {
      return logistic(x * -cuda::kLog2E);
    } else {
      return 1 / (1 + std::exp(-x));
    }
  }

  static __device__ __forceinline__ Real tanh(Real x) {
    if constexpr (kIsFast) {
      // Near 0 the difference would cancel.
      const Real series = x * (1 - x * x * (1.0F / 3));
      const Real difference = 2 * logistic(x * (-2 * cuda::kLog2E)) - 1;
      return std::abs(x) < 0.04F ? series : difference;
    } else {
      return std::tanh(x);
    }
  }

 private:
  static __device__ __forceinline__ float logistic(float exponent) {
    return cuda::reciprocal_without_subnormals(1 + cuda::exp2_without_subnormals(exponent));
  }
};

// As in cuDNN, an LSTM's c is kept as it is, and clipped wherever it is used.
template <class Real>
struct Bounds {
  Real lowest = -HUGE_VAL;
  Real highest = HUGE_VAL;
  bool is_on = false;
  bool keeps_nan = true;

  __device__ __forceinline__ Real clipped(Real c) const {
    const Real inside = std::fmin(std::fmax(c, lowest), highest);
    return (keeps_nan & static_cast<int>(std::isnan(c))) != 0 ? c : inside;
  }
  __device__ __forceinline__ bool passes(Real c) const {
    return ((c > lowest) & (c < highest)) != 0 || !is_on;
  }
};

// `state` is an LSTM's c, or a GRU's h.
template <class Real, bool kIsFast>
struct GatedCell : Activations<Real, kIsFast> {
  using Activations<Real, kIsFast>::sigmoid, Activations<Real, kIsFast>::tanh;

  // `gates` comes with the input's products, and leaves with what backward needs. Returns h.
  template <Cell kCell>
  static __device__ __forceinline__ Real forward(Slots<Real>& gates, const Slots<Real>& from_h,
                                                 const Slots<Real>& bias, const Bounds<Real>& bounds,
                                                 Real& state) {
    const auto sum = [&](int slot) { return gates.of[slot] + bias.of[slot] + from_h.of[slot]; };
    if constexpr (kCell == Cell::lstm) {
      gates = {{sigmoid(sum(0)), sigmoid(sum(1)), tanh(sum(2)), sigmoid(sum(3))}};
      state = gates.of[1] * bounds.clipped(state) + gates.of[0] * gates.of[2];
      return gates.of[3] * tanh(bounds.clipped(state));
    } else {
      // The products with a slot's zeros are left out, since an infinity makes them NaN.
      const Real reset = sigmoid(sum(0));
      const Real update = sigmoid(sum(1));
      const Real recurrent = from_h.of[3] + bias.of[3];
      gates = {{reset, update, tanh(gates.of[2] + bias.of[2] + reset * recurrent), recurrent}};
      return state = (1 - update) * gates.of[2] + update * state;
    }
  }

  // The gradients of the slots' sums. `carried` becomes that of the state before, and an LSTM's comes as that
  // of the state after.
  template <Cell kCell>
  static __device__ __forceinline__ Slots<Real> backward(Real dh, const Slots<Real>& gates, Real before,
                                                         Real after, const Bounds<Real>& bounds,
                                                         Real& carried) {
    if constexpr (kCell == Cell::lstm) {
      const auto [input, forget, candidate, output] = gates.of;
      const Real squashed = tanh(bounds.clipped(after));
      const Real dc = carried + (bounds.passes(after) ? dh * (output * (1 - squashed * squashed)) : 0);
      carried = bounds.passes(before) ? dc * forget : 0;
      return {{dc * (candidate * input * (1 - input)), dc * (bounds.clipped(before) * forget * (1 - forget)),
               dc * (input * (1 - candidate * candidate)), dh * (squashed * output * (1 - output))}};
    } else {
      const auto [reset, update, candidate, recurrent] = gates.of;
      const Real d_candidate = dh * ((1 - update) * (1 - candidate * candidate));
      carried = dh * update;
      return {{d_candidate * (recurrent * reset * (1 - reset)),
               dh * ((before - candidate) * update * (1 - update)), d_candidate, d_candidate * reset}};
    }
  }
};

}  // namespace dnnshim::rnn
