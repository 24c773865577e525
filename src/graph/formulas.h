#pragma once

#include <cfloat>

#include "graph/elements.h"
#include "ops/attention/dropout_mask.h"

// What a pointwise operation and a random number are, for the interpreter and the plain engine's kernels.
namespace dnnshim::graph {

// Modes of our own, beside cudnnPointwiseMode_t. With the first two, a softmax over nothing but -inf is 0.
inline constexpr int kSubtractFromScore = 1000;  // -inf stays -inf
inline constexpr int kDivideBySum = 1001;        // 0 stays 0
inline constexpr int kIntegerDivide = 1002;
inline constexpr int kShiftLeft = 1003;

// Operands are (x), (x, b), (x, b, condition), or for a gradient (x, dy).
struct Formula {
  int mode = CUDNN_POINTWISE_IDENTITY;
  double factor = 0;  // ReLU's slope below `lower`, ELU's alpha, or the beta of softplus and swish
  double lower = 0;   // ReLU's clip; or if negative, the highest b that a select takes for -inf
  double upper = INFINITY;
};

// 0 for a mode that we don't know.
constexpr int operand_count(int mode) {
  const auto within = [mode](int first, int last) { return mode >= first && mode <= last; };
  if (mode == CUDNN_POINTWISE_BINARY_SELECT) return 3;
  if (mode == CUDNN_POINTWISE_SQRT || within(CUDNN_POINTWISE_ABS, CUDNN_POINTWISE_RECIPROCAL) ||
      within(CUDNN_POINTWISE_RELU_FWD, CUDNN_POINTWISE_GELU_APPROX_TANH_FWD) ||
      mode == CUDNN_POINTWISE_LOGICAL_NOT || mode == CUDNN_POINTWISE_GEN_INDEX)
    return 1;
  const bool is_binary = within(CUDNN_POINTWISE_ADD, CUDNN_POINTWISE_FLOOR_MOD) ||
                         within(CUDNN_POINTWISE_RELU_BWD, CUDNN_POINTWISE_GELU_APPROX_TANH_BWD) ||
                         within(CUDNN_POINTWISE_CMP_EQ, CUDNN_POINTWISE_CMP_LE) ||
                         within(CUDNN_POINTWISE_LOGICAL_AND, CUDNN_POINTWISE_LOGICAL_OR);
  return is_binary ? 2 : 0;
}

constexpr bool is_gradient(int mode) {
  return mode >= CUDNN_POINTWISE_RELU_BWD && mode <= CUDNN_POINTWISE_GELU_APPROX_TANH_BWD;
}

// The four modes that a reduction can have. Minimum and maximum keep NaN.
template <class Real>
DNNSHIM_ANYWHERE Real combine(int mode, Real x, Real b) {
  switch (mode) {
    case CUDNN_POINTWISE_ADD: return x + b;
    case CUDNN_POINTWISE_MUL: return x * b;
    case CUDNN_POINTWISE_MIN: return x < b || std::isnan(x) ? x : b;
    default: return x > b || std::isnan(x) ? x : b;
  }
}

DNNSHIM_ANYWHERE inline float neutral_element(int mode) {
  if (mode == CUDNN_POINTWISE_MIN || mode == CUDNN_POINTWISE_MAX)
    return mode == CUDNN_POINTWISE_MIN ? INFINITY : -INFINITY;
  return mode == CUDNN_POINTWISE_MUL ? 1 : 0;
}

namespace formulas {

template <class Real>
DNNSHIM_ANYWHERE Real sigmoid(Real x) {
#ifdef __CUDA_ARCH__
  // An exact division would double the instructions of an activation.
  if constexpr (sizeof(Real) == sizeof(float)) return __fdividef(1, 1 + std::exp(-x));
#endif
  return 1 / (1 + std::exp(-x));
}

// GELU is x times one of these two.
template <class Real>
DNNSHIM_ANYWHERE Real normal_cdf(Real x) {
  return std::erfc(x * Real(-0.7071067811865476)) / 2;
}

inline constexpr double kGeluScale = 2 * 0.7978845608028654;
inline constexpr double kGeluCubic = 0.044715;

template <class Real>
DNNSHIM_ANYWHERE Real approximate_cdf(Real x) {
  return sigmoid(Real(kGeluScale) * x * (1 + Real(kGeluCubic) * x * x));
}

// A weight of 0 gives 0, even of an infinity.
template <class Real>
DNNSHIM_ANYWHERE Real weighted(Real weight, Real x) {
  return weight == 0 ? 0 : weight * x;
}

template <class Real>
DNNSHIM_ANYWHERE Real activation(const Formula& formula, Real x) {
  const auto factor = static_cast<Real>(formula.factor);
  const auto lower = static_cast<Real>(formula.lower);
  const auto upper = static_cast<Real>(formula.upper);
  switch (formula.mode) {
    case CUDNN_POINTWISE_RELU_FWD:
      return x <= lower ? lower + weighted(factor, x - lower) : x > upper ? upper : x;
    case CUDNN_POINTWISE_TANH_FWD: return std::tanh(x);
    case CUDNN_POINTWISE_SIGMOID_FWD: return sigmoid(x);
    case CUDNN_POINTWISE_ELU_FWD: return x > 0 ? x : factor * std::expm1(x);
    case CUDNN_POINTWISE_GELU_FWD: return weighted(normal_cdf(x), x);
    case CUDNN_POINTWISE_SOFTPLUS_FWD:
      return (factor * x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(factor * x))) / factor;
    case CUDNN_POINTWISE_SWISH_FWD: return weighted(sigmoid(factor * x), x);
    default: return weighted(approximate_cdf(x), x);
  }
}

template <class Real>
DNNSHIM_ANYWHERE Real gradient(const Formula& formula, Real x, Real dy) {
  const auto factor = static_cast<Real>(formula.factor);
  switch (formula.mode) {
    case CUDNN_POINTWISE_RELU_BWD:
      if (x <= static_cast<Real>(formula.lower)) return weighted(factor, dy);
      return x >= static_cast<Real>(formula.upper) && !std::isinf(formula.upper) ? 0 : dy;
    case CUDNN_POINTWISE_TANH_BWD: return dy * 4 * sigmoid(2 * x) * sigmoid(-2 * x);
    case CUDNN_POINTWISE_SIGMOID_BWD: return dy * sigmoid(x) * sigmoid(-x);
    case CUDNN_POINTWISE_ELU_BWD: return x > 0 ? dy : dy * factor * std::exp(x);
    case CUDNN_POINTWISE_GELU_BWD:
      return dy * (normal_cdf(x) + weighted(Real(0.3989422804014327) * std::exp(-x * x / 2), x));
    case CUDNN_POINTWISE_SOFTPLUS_BWD: return dy * sigmoid(factor * x);
    case CUDNN_POINTWISE_SWISH_BWD: {
      const Real gate = sigmoid(factor * x);
      return dy * (gate + weighted(gate * (1 - gate), factor * x));
    }
    default: {
      const Real gate = approximate_cdf(x);
      return dy *
             (gate + weighted(gate * (1 - gate), Real(kGeluScale) * x * (1 + Real(3 * kGeluCubic) * x * x)));
    }
  }
}

}  // namespace formulas

template <class Real>
DNNSHIM_ANYWHERE Real evaluate(const Formula& formula, Real x, Real b, Real condition) {
  switch (formula.mode) {
    case CUDNN_POINTWISE_ADD:
    case CUDNN_POINTWISE_MUL:
    case CUDNN_POINTWISE_MIN:
    case CUDNN_POINTWISE_MAX: return combine(formula.mode, x, b);
    case CUDNN_POINTWISE_SQRT: return std::sqrt(x);
    case CUDNN_POINTWISE_ADD_SQUARE: return x + b * b;
    case CUDNN_POINTWISE_DIV: return x / b;
    case CUDNN_POINTWISE_MOD: return std::fmod(x, b);
    case CUDNN_POINTWISE_POW: return std::pow(x, b);
    case CUDNN_POINTWISE_SUB: return x - b;
    case CUDNN_POINTWISE_ABS: return std::fabs(x);
    case CUDNN_POINTWISE_CEIL: return std::ceil(x);
    case CUDNN_POINTWISE_COS: return std::cos(x);
    case CUDNN_POINTWISE_EXP: return std::exp(x);
    case CUDNN_POINTWISE_FLOOR: return std::floor(x);
    case CUDNN_POINTWISE_LOG: return std::log(x);
    case CUDNN_POINTWISE_NEG: return -x;
    case CUDNN_POINTWISE_RSQRT: return 1 / std::sqrt(x);
    case CUDNN_POINTWISE_SIN: return std::sin(x);
    case CUDNN_POINTWISE_TAN: return std::tan(x);
    case CUDNN_POINTWISE_ERF: return std::erf(x);
    case CUDNN_POINTWISE_IDENTITY: return x;
    case CUDNN_POINTWISE_RECIPROCAL: return 1 / x;
    case CUDNN_POINTWISE_ATAN2: return std::atan2(x, b);
    case CUDNN_POINTWISE_FLOOR_MOD: {
      const Real rest = std::fmod(x, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case CUDNN_POINTWISE_CMP_EQ: return x == b;
    case CUDNN_POINTWISE_CMP_NEQ: return x != b;
    case CUDNN_POINTWISE_CMP_GT: return x > b;
    case CUDNN_POINTWISE_CMP_GE: return x >= b;
    case CUDNN_POINTWISE_CMP_LT: return x < b;
    case CUDNN_POINTWISE_CMP_LE: return x <= b;
    case CUDNN_POINTWISE_LOGICAL_AND: return x != 0 && b != 0;
    case CUDNN_POINTWISE_LOGICAL_OR: return x != 0 || b != 0;
    case CUDNN_POINTWISE_LOGICAL_NOT: return x == 0;
    case CUDNN_POINTWISE_BINARY_SELECT:
      if (condition != 0) return x;
      return formula.lower < 0 && b <= static_cast<Real>(formula.lower) ? -INFINITY : b;
    case kSubtractFromScore: return x == -INFINITY ? x : x - b;
    case kDivideBySum: return x == 0 && b == 0 ? 0 : x / b;
    case kIntegerDivide: return std::trunc(x / b);
    case kShiftLeft: return std::ldexp(x, static_cast<int>(b));
    default:
      return is_gradient(formula.mode) ? formulas::gradient(formula, x, b) : formulas::activation(formula, x);
  }
}

// An element depends on the seed, the offset and its place alone. So every engine draws the same dropout
// mask, forward and backward.
struct Random {
  cudnnRngDistribution_t distribution = CUDNN_RNG_DISTRIBUTION_BERNOULLI;
  double first = 0;       // the chance of 1, the minimum, or the mean
  double second = 0;      // the maximum, or the standard deviation
  std::int64_t rows = 1;  // the last two dimensions
  std::int64_t columns = 1;

  DNNSHIM_ANYWHERE double draw(std::uint64_t seed, std::uint64_t offset, std::int64_t index) const {
    if (distribution == CUDNN_RNG_DISTRIBUTION_BERNOULLI)
      return attention::DropoutMask{seed, offset, attention::keep_threshold_of(first), rows, columns}.keeps(
          index);
    const bool is_normal = distribution == CUDNN_RNG_DISTRIBUTION_NORMAL;
    const auto word = static_cast<std::uint64_t>(is_normal ? 2 * index : index);
    const cuda::PhiloxWords words =
        cuda::philox({static_cast<std::uint32_t>(word >> 2), static_cast<std::uint32_t>(word >> 34),
                      static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(offset >> 32)},
                     seed);
    const double uniform = (words[word % 4] + 0.5) * 0x1p-32;
    if (!is_normal) return first + (second - first) * uniform;
    constexpr double kTurn = 6.283185307179586;
    return first +
           second * std::sqrt(-2 * std::log(uniform)) * std::cos(kTurn * words[word % 4 + 1] * 0x1p-32);
  }
};

}  // namespace dnnshim::graph
