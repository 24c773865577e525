#pragma once

#include <cmath>

#include "ops/activation/problem.h"

namespace dnnshim::activation::reference {

template <class Real>
Real sigmoid(Real x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}

template <class Real>
Real value(const Function& function, Real x) {
  const auto c = static_cast<Real>(function.coefficient);
  if (std::isnan(x) && function.keeps_nan) return x;
  switch (function.mode) {
    case CUDNN_ACTIVATION_SIGMOID: return sigmoid(x);
    case CUDNN_ACTIVATION_RELU: return x > 0 ? x : 0;
    case CUDNN_ACTIVATION_TANH: return std::tanh(x);
    case CUDNN_ACTIVATION_CLIPPED_RELU: return std::fmin(x > 0 ? x : 0, c);
    case CUDNN_ACTIVATION_ELU: return x >= 0 ? x : c * std::expm1(x);
    default: return x * sigmoid(c * x);
  }
}

// `v` is y or x.
template <class Real>
Real gradient(const Function& function, Real v, Real dy) {
  const auto c = static_cast<Real>(function.coefficient);
  switch (function.mode) {
    case CUDNN_ACTIVATION_SIGMOID: return dy * (v * (1 - v));
    case CUDNN_ACTIVATION_RELU: return v > 0 ? dy : 0;
    case CUDNN_ACTIVATION_TANH: return dy * (1 - v * v);
    case CUDNN_ACTIVATION_CLIPPED_RELU: return v > 0 && v <= c ? dy : 0;
    case CUDNN_ACTIVATION_ELU: return v >= 0 ? dy : dy * (v + c);
    default: return dy * (sigmoid(c * v) * (1 + c * v * sigmoid(-c * v)));
  }
}

// Before alpha.
template <class Real>
Real result(const Function& function, double first, double second) {
  const auto v = static_cast<Real>(first);
  return function.is_gradient ? gradient(function, v, static_cast<Real>(second)) : value(function, v);
}

}  // namespace dnnshim::activation::reference
