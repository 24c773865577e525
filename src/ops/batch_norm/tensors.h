#pragma once

#include "ops/batch_norm/problem.h"

namespace dnnshim::batch_norm {

constexpr const char* tensor_name(Pass pass, int tensor) {
  constexpr const char* kForward[] = {"y", "x", "dy", "z"};
  constexpr const char* kBackward[] = {"dx", "x", "dy", "dz"};
  return (pass == Pass::backward ? kBackward : kForward)[tensor];
}

// Sets the strides that follow from the shape, the mode and x: those of the parameters and of the gates.
constexpr void derive_strides(Problem& problem) {
  const Shape& shape = problem.shape;
  std::int64_t stride = 1;
  for (int d = shape.rank - 1; d >= 0; --d) {
    if (problem.is_reduced(d)) continue;
    problem.parameter_strides[d] = stride;
    stride *= shape.dims[d];
  }
  if (!problem.uses(kGate)) return;
  const Strides& x = problem.strides[kX];
  for (int d = 0; d < shape.rank; ++d) {
    problem.strides[kGate][d] = 1;
    for (int inner = 0; inner < shape.rank; ++inner) {
      if (x[inner] < x[d] || (x[inner] == x[d] && inner > d)) problem.strides[kGate][d] *= shape.dims[inner];
    }
  }
}

}  // namespace dnnshim::batch_norm
