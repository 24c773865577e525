#pragma once

#include <cstring>

#include "graph/plain/steps.h"

// A unit of the interpreting kernel: neighbouring elements in registers. Each choice of type or formula is
// made once for all of them.
namespace dnnshim::graph::plain {

template <class Real, int kLanes = FusedStep::kUnitBytes / sizeof(Real)>
struct alignas(16) Lanes {
  static constexpr int kCount = kLanes;

  template <class Make>
  __device__ static Lanes from(Make make) {
    Lanes lanes;
#pragma unroll
    for (int lane = 0; lane < kCount; ++lane) lanes.at[lane] = make(lane);
    return lanes;
  }

  Real at[kCount];
};

// Where a unit lies in a tensor.
struct UnitPlace {
  std::int64_t first;
  std::int64_t stride;
  int live;  // lanes; the others are past the end of a row
};

// Out of line, so that rare types and formulas do not multiply the code.
template <class Real>
__device__ __noinline__ Real load_one(const Operand& operand, std::int64_t offset) {
  return operand.load<Real>(offset);
}

template <class Real>
__device__ __noinline__ void store_one(const Operand& operand, std::int64_t offset, Real value) {
  operand.store(offset, value);
}

template <class Real>
__device__ __noinline__ Real evaluate_one(const Formula& formula, Real x, Real b, Real condition) {
  return evaluate(formula, x, b, condition);
}

template <class Real>
__device__ __noinline__ Real round_one(cudnnDataType_t type, Real value) {
  return rounded_to(type, value);
}

struct alignas(16) Vector {
  std::uint32_t words[4];
};

template <class Element>
struct Vectors {
  static constexpr int kCount = Lanes<float>::kCount * sizeof(Element) / sizeof(Vector);

  // Null unless the unit is whole and aligned.
  __device__ static Vector* of(Element* first, const UnitPlace& place) {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(first) % sizeof(Vector) == 0;
    return place.stride == 1 && place.live == Lanes<float>::kCount && is_aligned
               ? reinterpret_cast<Vector*>(first)
               : nullptr;
  }
};

template <class Element>
__device__ Lanes<float> load_common(const Operand& operand, const UnitPlace& place) {
  Element* first = static_cast<Element*>(operand.data) + operand.first + place.first;
  const Vector* vectors = Vectors<Element>::of(first, place);
  if (vectors == nullptr)
    return Lanes<float>::from(
        [&](int lane) { return static_cast<float>(first[(lane < place.live ? lane : 0) * place.stride]); });
  Vector loaded[Vectors<Element>::kCount];
#pragma unroll
  for (int v = 0; v < Vectors<Element>::kCount; ++v) loaded[v] = vectors[v];
  Element elements[Lanes<float>::kCount];
  memcpy(static_cast<void*>(elements), loaded, sizeof elements);
  return Lanes<float>::from([&](int lane) { return static_cast<float>(elements[lane]); });
}

template <class Element>
__device__ void store_common(const Operand& operand, const UnitPlace& place, const Lanes<float>& lanes) {
  Element* first = static_cast<Element*>(operand.data) + operand.first + place.first;
  Element elements[Lanes<float>::kCount];
#pragma unroll
  for (int lane = 0; lane < Lanes<float>::kCount; ++lane)
    elements[lane] = static_cast<Element>(lanes.at[lane]);
  if (Vector* vectors = Vectors<Element>::of(first, place)) {
    Vector packed[Vectors<Element>::kCount];
    memcpy(packed, elements, sizeof packed);
#pragma unroll
    for (int v = 0; v < Vectors<Element>::kCount; ++v) vectors[v] = packed[v];
    return;
  }
#pragma unroll
  for (int lane = 0; lane < Lanes<float>::kCount; ++lane) {
    if (lane < place.live) first[lane * place.stride] = elements[lane];
  }
}

// Lanes that are not live repeat the first.
template <class Real>
__device__ Lanes<Real> load_lanes(const Operand& operand, const UnitPlace& place) {
  if (place.stride == 0) {
    const Real value = operand.load<Real>(place.first);
    return Lanes<Real>::from([&](int) { return value; });
  }
  if constexpr (sizeof(Real) == sizeof(float)) {
    if (operand.type == CUDNN_DATA_BFLOAT16) return load_common<Brain16>(operand, place);
    if (operand.type == CUDNN_DATA_HALF) return load_common<Float16>(operand, place);
    if (operand.type == CUDNN_DATA_FLOAT) return load_common<float>(operand, place);
  }
  return Lanes<Real>::from([&](int lane) {
    return load_one<Real>(operand, place.first + (lane < place.live ? lane : 0) * place.stride);
  });
}

template <class Real>
__device__ void store_lanes(const Operand& operand, const UnitPlace& place, const Lanes<Real>& lanes) {
  if constexpr (sizeof(Real) == sizeof(float)) {
    if (operand.type == CUDNN_DATA_BFLOAT16) return store_common<Brain16>(operand, place, lanes);
    if (operand.type == CUDNN_DATA_HALF) return store_common<Float16>(operand, place, lanes);
    if (operand.type == CUDNN_DATA_FLOAT) return store_common<float>(operand, place, lanes);
  }
#pragma unroll
  for (int lane = 0; lane < Lanes<Real>::kCount; ++lane) {
    if (lane < place.live) store_one(operand, place.first + lane * place.stride, lanes.at[lane]);
  }
}

template <int kMode, class Real, int kLanes>
__device__ __forceinline__ Lanes<Real, kLanes> evaluate_as(const Formula& formula,
                                                           const Lanes<Real, kLanes>& x,
                                                           const Lanes<Real, kLanes>& b,
                                                           const Lanes<Real, kLanes>& condition) {
  const Formula known{kMode, formula.factor, formula.lower, formula.upper};
  Lanes<Real, kLanes> lanes;
#pragma unroll
  for (int lane = 0; lane < Lanes<Real, kLanes>::kCount; ++lane)
    lanes.at[lane] = evaluate(known, x.at[lane], b.at[lane], condition.at[lane]);
  return lanes;
}

// The formulas of epilogues, norms and attention are inlined, in f32. A unary one never reads b.
template <class Real, int kLanes>
__device__ __forceinline__ Lanes<Real, kLanes> evaluate_lanes(const Formula& formula,
                                                              const Lanes<Real, kLanes>& x,
                                                              const Lanes<Real, kLanes>& b,
                                                              const Lanes<Real, kLanes>& condition) {
#define DNNSHIM_INLINED(mode) \
  case mode: return evaluate_as<mode>(formula, x, b, condition)
  if constexpr (sizeof(Real) == sizeof(float)) {
    switch (formula.mode) {
      DNNSHIM_INLINED(CUDNN_POINTWISE_ADD);
      DNNSHIM_INLINED(CUDNN_POINTWISE_SUB);
      DNNSHIM_INLINED(CUDNN_POINTWISE_MUL);
      DNNSHIM_INLINED(CUDNN_POINTWISE_MAX);
      DNNSHIM_INLINED(CUDNN_POINTWISE_EXP);
      DNNSHIM_INLINED(CUDNN_POINTWISE_IDENTITY);
      DNNSHIM_INLINED(CUDNN_POINTWISE_RELU_FWD);
      DNNSHIM_INLINED(CUDNN_POINTWISE_RELU_BWD);
      DNNSHIM_INLINED(CUDNN_POINTWISE_SIGMOID_FWD);
      DNNSHIM_INLINED(CUDNN_POINTWISE_SWISH_FWD);
      DNNSHIM_INLINED(CUDNN_POINTWISE_GELU_APPROX_TANH_FWD);
      DNNSHIM_INLINED(CUDNN_POINTWISE_CMP_GE);
      DNNSHIM_INLINED(CUDNN_POINTWISE_BINARY_SELECT);
      DNNSHIM_INLINED(kSubtractFromScore);
      DNNSHIM_INLINED(kDivideBySum);
      default: break;
    }
  }
#undef DNNSHIM_INLINED
  return Lanes<Real, kLanes>::from(
      [&](int lane) { return evaluate_one(formula, x.at[lane], b.at[lane], condition.at[lane]); });
}

template <class Real, int kLanes>
__device__ Lanes<Real, kLanes> rounded_lanes(cudnnDataType_t type, const Lanes<Real, kLanes>& lanes) {
  if (type == CUDNN_DATA_DOUBLE) return lanes;
  const auto to = [&](cudnnDataType_t known) {
    return Lanes<Real, kLanes>::from([&](int lane) { return rounded_to(known, lanes.at[lane]); });
  };
  if (type == CUDNN_DATA_BFLOAT16) return to(CUDNN_DATA_BFLOAT16);
  if (type == CUDNN_DATA_HALF) return to(CUDNN_DATA_HALF);
  return Lanes<Real, kLanes>::from([&](int lane) { return round_one(type, lanes.at[lane]); });
}

}  // namespace dnnshim::graph::plain
