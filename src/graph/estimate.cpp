#include "graph/estimate.h"

#include <algorithm>

#include "core/data_type.h"

namespace dnnshim::graph {
namespace {

// A library function's deviation, in epsilons. Fast exponentials and divisions are good to a few.
constexpr double kApproximation = 2;

// A step that is in doubt has its height as its deviation. Unlike the far end of a smooth error it may well
// be taken, and by many elements at once, as when all of them underflow.
bool has_steps(int mode, std::size_t operand) {
  return (mode >= CUDNN_POINTWISE_CMP_EQ && mode <= CUDNN_POINTWISE_LOGICAL_NOT) ||
         mode == CUDNN_POINTWISE_CEIL || mode == CUDNN_POINTWISE_FLOOR || mode == kIntegerDivide ||
         (mode == CUDNN_POINTWISE_RELU_BWD && operand == 0) || operand == 2;
}

enum class Accuracy : std::uint8_t { exact, rounded, approximate, cancelling };

Accuracy accuracy_of(int mode) {
  switch (mode) {
    case CUDNN_POINTWISE_ADD:
    case CUDNN_POINTWISE_SUB:
    case CUDNN_POINTWISE_MUL:
    case CUDNN_POINTWISE_FLOOR_MOD:
    case CUDNN_POINTWISE_RELU_FWD:
    case CUDNN_POINTWISE_RELU_BWD:
    case kSubtractFromScore: return Accuracy::rounded;
    case CUDNN_POINTWISE_SQRT:
    case CUDNN_POINTWISE_DIV:
    case CUDNN_POINTWISE_POW:
    case CUDNN_POINTWISE_EXP:
    case CUDNN_POINTWISE_RSQRT:
    case CUDNN_POINTWISE_RECIPROCAL:
    case CUDNN_POINTWISE_ATAN2:
    case kDivideBySum: return Accuracy::approximate;
    case CUDNN_POINTWISE_ADD_SQUARE:
    case CUDNN_POINTWISE_COS:
    case CUDNN_POINTWISE_SIN:
    case CUDNN_POINTWISE_TAN:
    case CUDNN_POINTWISE_LOG:
    case CUDNN_POINTWISE_ERF: return Accuracy::cancelling;
    default:
      return mode >= CUDNN_POINTWISE_RELU_FWD && mode <= CUDNN_POINTWISE_GELU_APPROX_TANH_BWD
                 ? Accuracy::cancelling
                 : Accuracy::exact;
  }
}

double own_deviation(const Formula& formula, double value, double x, double b, cudnnDataType_t compute_type) {
  const double epsilon = epsilon_of(compute_type);
  if (!std::isfinite(value) || epsilon == 0) return 0;
  const double size = std::abs(value);
  const double finite_x = std::isfinite(x) ? std::abs(x) : 0;
  switch (accuracy_of(formula.mode)) {
    case Accuracy::exact: return 0;
    case Accuracy::rounded: {
      // Index arithmetic is exact, and its comparisons must not be in doubt.
      const bool is_leaky = formula.factor != 0 || formula.lower != 0;
      if (is_leaky) return epsilon * (size + std::abs(formula.lower));
      // The value itself has been rounded to double, so only a short one is known to be exact.
      return rounded_to(compute_type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_FLOAT : compute_type, value) == value
                 ? 0
                 : epsilon * size / 2;
    }
    case Accuracy::approximate: {
      const bool is_power = formula.mode == CUDNN_POINTWISE_EXP || formula.mode == CUDNN_POINTWISE_POW;
      return size == 0 ? 0
                       : epsilon * size * (kApproximation + (is_power ? std::abs(std::log(size)) / 2 : 0));
    }
    case Accuracy::cancelling: break;
  }
  // These are often computed as a difference from 1 or from x.
  double terms = formula.mode == CUDNN_POINTWISE_LOG ? 1 : std::max(1.0, finite_x);
  if (is_gradient(formula.mode)) terms *= std::abs(b);
  if (formula.mode == CUDNN_POINTWISE_TAN) terms *= 1 + value * value;
  return kApproximation * epsilon * (size + terms);
}

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

}  // namespace

double epsilon_of(cudnnDataType_t compute_type) {
  return facts_of(compute_type).kind == TypeFacts::real ? facts_of(compute_type).epsilon : 0;
}

Estimate after_rounding(Estimate exact, cudnnDataType_t type) {
  if (type == CUDNN_DATA_DOUBLE || std::isinf(exact.deviation)) return exact;
  const TypeFacts& facts = facts_of(type);
  const double reach = kDeviations * exact.deviation;
  const double stored = rounded_to(type, exact.value);
  if (facts.kind != TypeFacts::real) {
    double widest = std::max(distance(stored, rounded_to(type, exact.value - reach)),
                             distance(stored, rounded_to(type, exact.value + reach)));
    if (facts.kind == TypeFacts::boolean && reach > 0 && std::abs(exact.value) <= reach) widest = 1;
    return {stored, widest <= 1 ? widest : widest / kDeviations};
  }
  if (exact.deviation == 0 && stored == exact.value) return exact;
  if (facts.bits == 8 && !std::isnan(exact.value))
    exact.value = std::clamp(exact.value, -facts.largest, facts.largest);
  if (!std::isfinite(exact.value)) return exact;
  // An engine need not store a virtual tensor in its stated type, and then sees no overflow.
  if (facts.bits > 8 && std::abs(exact.value) + reach > facts.largest) return {exact.value, INFINITY};
  const double rounding = kRounding * facts.epsilon * std::max(std::abs(exact.value), facts.smallest_normal);
  const double flushed = std::abs(exact.value) < FLT_MIN ? FLT_MIN : 0;
  return {exact.value, std::hypot(exact.deviation, rounding + flushed)};
}

Estimate estimate_of(const Formula& formula, std::span<const Estimate> operands,
                     cudnnDataType_t compute_type) {
  std::array<double, 3> exact{};
  for (std::size_t i = 0; i < operands.size(); ++i) exact[i] = operands[i].value;
  const auto at = [&](const std::array<double, 3>& x) { return evaluate(formula, x[0], x[1], x[2]); };
  const double value = at(exact);
  double deviation = own_deviation(formula, value, exact[0], exact[1], compute_type);

  // Moving each operand to its limits, rather than a derivative, also covers steps such as a comparison's.
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool is_narrowed = compute_type == CUDNN_DATA_HALF || compute_type == CUDNN_DATA_BFLOAT16 ||
                             compute_type == CUDNN_DATA_FLOAT;
    const double reach = kDeviations * (is_narrowed && rounded_to(compute_type, exact[i]) != exact[i] &&
                                                operands[i].deviation == 0
                                            ? after_rounding(operands[i], compute_type).deviation
                                            : operands[i].deviation);
    if (reach == 0) continue;
    const double centre = std::isfinite(exact[i]) ? exact[i] : 0;
    const auto change_at = [&](double moved) {
      std::array<double, 3> x = exact;
      x[i] = moved;
      return moved >= centre - reach && moved <= centre + reach ? distance(value, at(x)) : 0;
    };
    const double far = std::max({change_at(centre - reach), change_at(centre + reach), change_at(0),
                                 change_at(exact[i == 0 ? 1 : 0])});
    // A function that saturates moves as much in one deviation as in five.
    const double near = has_steps(formula.mode, i) ? far
                                                   : std::max(change_at(centre - reach / kDeviations),
                                                              change_at(centre + reach / kDeviations));
    deviation =
        std::hypot(deviation, std::isinf(reach) && far > 0 ? INFINITY : std::max(near, far / kDeviations));
  }
  // Two factors near 0 move their product only together.
  if (formula.mode == CUDNN_POINTWISE_MUL && std::isfinite(value) && std::isfinite(deviation))
    deviation = std::hypot(deviation, kDeviations * operands[0].deviation * operands[1].deviation);
  return {value, deviation};
}

Estimate estimate_of(const Random& random) {
  switch (random.distribution) {
    case CUDNN_RNG_DISTRIBUTION_BERNOULLI:
      return {random.first,
              std::max(std::sqrt(std::abs(random.first * (1 - random.first))), 1 / kDeviations)};
    case CUDNN_RNG_DISTRIBUTION_UNIFORM:
      return {(random.first + random.second) / 2, std::abs(random.second - random.first) / 3};
    default: return {random.first, 1.5 * std::abs(random.second)};
  }
}

Estimate EstimatedSum::total(double epsilon) const {
  if (!(variance_ < INFINITY)) return {sum_.value, INFINITY};
  if (!std::isfinite(sum_.value)) return {sum_.value};
  // The terms may share a relative error, such as that of a row's divisor, which then does not cancel.
  const double shared = sum_.squares > 0 ? sum_.value * sum_.value / sum_.squares : 0;
  const auto count = static_cast<double>(sum_.terms);
  const double summing = epsilon * sum_.magnitude * (std::sqrt(count) + count / 2048) / kDeviations;
  return {sum_.value + lost_, std::hypot(std::sqrt(variance_ * (1 + shared)), summing)};
}

}  // namespace dnnshim::graph
