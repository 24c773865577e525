#pragma once

#include <span>

#include "core/tracked_sum.h"
#include "graph/formulas.h"

// How far rounding may carry a right engine from the exact value. Errors are taken for independent, since
// worst cases multiply along a graph until they excuse anything. docs/internals/tolerances.md has the model.
namespace dnnshim::graph {

// Right results lie within this many deviations.
inline constexpr double kDeviations = 5;

// The standard deviation of one rounding to nearest, in units of the last place: 1 / sqrt(12).
inline constexpr double kRounding = 0.29;

struct Estimate {
  double value = 0;
  double deviation = 0;  // infinite where rounding decides whether the value is finite
};

// After the value may have been stored in this type.
Estimate after_rounding(Estimate exact, cudnnDataType_t type);

// One operand for each that the formula takes.
Estimate estimate_of(const Formula& formula, std::span<const Estimate> operands,
                     cudnnDataType_t compute_type);

// Another library draws other numbers, so only their distribution is known.
Estimate estimate_of(const Random& random);

// The machine epsilon of arithmetic in this type, or 0 for integers.
double epsilon_of(cudnnDataType_t compute_type);

class EstimatedSum {
 public:
  void add(Estimate term) { add(term.value, term.deviation * term.deviation); }

  // `cut` is the relative deviation from narrowing the two factors.
  void add_product(Estimate a, Estimate b, double cut) {
    const double product = a.value * b.value;
    const auto squared = [](double x) { return x * x; };
    add(product, squared(a.deviation * b.value) + squared(a.value * b.deviation) +
                     squared(a.deviation * b.deviation) + squared(cut * product));
  }

  Estimate total(double epsilon) const;

 private:
  void add(double term, double variance) {
    // Neumaier's compensation, since an f64 engine's tree may be more accurate than a running sum.
    const double before = sum_.value;
    sum_.add(term);
    lost_ += std::abs(before) >= std::abs(term) ? before - sum_.value + term : term - sum_.value + before;
    if (std::isfinite(term) || std::isinf(variance)) variance_ += variance;
  }

  TrackedSum sum_;
  double lost_ = 0;
  double variance_ = 0;
};

}  // namespace dnnshim::graph
