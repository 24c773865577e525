#pragma once

#include "ops/rnn/kernels/layer.cuh"

// What a launch of one step does with its product, for one unit of one sequence.
namespace dnnshim::rnn {

// A projected LSTM has two launches a step, since its second product needs all of the first.
enum class Phase : std::uint8_t {
  cell,
  projection,
  projection_gradient,
  cell_gradient,
  initial_gradient,  // after the last step of backward
};

// The product is a * transpose(b), with a row for each sequence.
template <class T>
struct Step {
  Layer<T> layer;
  Phase phase;
  Directed<T> a;
  Directed<T> b;
  int depth;
  Padding units;
  int a_lead = 0;  // backward multiplies the gradients of the next turn
  int turn = 0;

  constexpr int slots() const { return phase == Phase::cell && layer.cell >= Cell::lstm ? kSlots : 1; }
  constexpr int columns() const { return slots() * units.stride; }
};

template <class T, bool kIsFast>
class Unit {
 public:
  using Real = cuda::RealFor<T>;

  __device__ Unit(const Step<T>& step, int direction, std::int64_t sequence, int unit)
      : step_(step),
        layer_(step.layer),
        direction_(direction),
        sequence_(sequence),
        row_(layer_.row(direction, step.turn, sequence)),
        unit_(unit),
        is_live_(unit < step.units.size &&
                 layer_.sequences.has_step(layer_.time(direction, step.turn), sequence)) {}

  // For a unit with one sum.
  __device__ __forceinline__ void finish(Real sum) const {
    switch (step_.phase) {
      case Phase::cell: return forward_plain(sum);
      case Phase::projection:
        at(layer_.h_after) = is_live_ ? static_cast<T>(sum) : at(layer_.h_before);
        return;
      case Phase::projection_gradient: return backward_projection(sum);
      case Phase::cell_gradient: return backward(sum);
      case Phase::initial_gradient: carried(layer_.carried_dh) += sum;
    }
  }

  __device__ __forceinline__ void forward(const Slots<Real>& sums) const {
    Slots<Real> gates = slots(layer_.gates);
    const Slots<Real> bias = *slots_at(layer_.bias.row(direction_, 0), unit_);
    const Real before = at(layer_.cells_before);
    Real state = before;
    const Real h = layer_.cell == Cell::lstm
                       ? Math::template forward<Cell::lstm>(gates, sums, bias, layer_.bounds, state)
                       : Math::template forward<Cell::gru>(gates, sums, bias, layer_.bounds, state);
    if (layer_.is_projected) {
      at(layer_.unprojected) = static_cast<T>(is_live_ ? h : 0);
    } else {
      at(layer_.h_after) = is_live_ ? static_cast<T>(h) : at(layer_.h_before);
    }
    at(layer_.cells_after) = is_live_ ? state : before;
    if (layer_.is_training) slots(layer_.gates) = gates;
  }

 private:
  using Math = GatedCell<Real, kIsFast>;

  template <class V>
  __device__ V& at(const Directed<V>& view) const {
    return view.row(direction_, row_)[unit_];
  }

  template <class V>
  __device__ Slots<V>& slots(const Directed<V>& view) const {
    return *slots_at(view.row(direction_, row_), unit_);
  }

  __device__ Real& carried(const Directed<Real>& view) const {
    return view.row(direction_, sequence_)[unit_];
  }

  __device__ __forceinline__ void forward_plain(Real product) const {
    const Real sum = at(layer_.gates) + layer_.bias.row(direction_, 0)[unit_] + product;
    const Real h = layer_.cell == Cell::tanh ? Math::tanh(sum) : sum < 0 ? 0 : sum;
    at(layer_.h_after) = is_live_ ? static_cast<T>(h) : at(layer_.h_before);
    at(layer_.gates) = h;
  }

  // The gradient of this step's h, and what goes on to the step before. A sequence that does not have the
  // step carries all of it on.
  struct Arrival {
    Real dh;
    Real passed;
  };

  __device__ Arrival collect_dh(Real product) const {
    if (unit_ >= step_.units.size) return {0, 0};
    const Real arrived = carried(layer_.carried_dh) + product;
    return is_live_ ? Arrival{arrived + at(layer_.dy), 0} : Arrival{0, arrived};
  }

  __device__ __forceinline__ void backward_projection(Real product) const {
    const Arrival arrival = collect_dh(product);
    carried(layer_.carried_dh) = arrival.passed;
    at(layer_.dh) = static_cast<T>(arrival.dh);
  }

  // Every load comes before the first store, so that they are all in flight together.
  __device__ __forceinline__ void backward(Real product) const {
    auto [dh, passed] = layer_.is_projected ? Arrival{product, 0} : collect_dh(product);
    if (layer_.cell < Cell::lstm) {
      const Real h = is_live_ ? at(layer_.gates) : 0;
      at(layer_.d_gates) = static_cast<T>(layer_.cell == Cell::tanh ? dh * (1 - h * h) : h > 0 ? dh : 0);
    } else {
      Slots<Real> gradients{};
      if (is_live_ && layer_.cell == Cell::lstm) {
        gradients = Math::template backward<Cell::lstm>(dh, slots(layer_.gates), at(layer_.cells_before),
                                                        at(layer_.cells_after), layer_.bounds,
                                                        carried(layer_.carried_dc));
      } else if (is_live_) {
        gradients = Math::template backward<Cell::gru>(dh, slots(layer_.gates), at(layer_.cells_before), 0,
                                                       layer_.bounds, passed);
      }
      slots(layer_.d_gates) = converted<T>(gradients);
    }
    if (!layer_.is_projected) carried(layer_.carried_dh) = passed;
  }

  const Step<T>& step_;
  const Layer<T>& layer_;
  int direction_;
  std::int64_t sequence_;
  std::int64_t row_;
  int unit_;
  bool is_live_;
};

}  // namespace dnnshim::rnn
