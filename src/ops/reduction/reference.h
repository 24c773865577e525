#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "ops/reduction/problem.h"

// The operators as formulas. `term(i)` gives the i-th of `count` terms, in the order of their indices.
namespace dnnshim::reduction::reference {

template <class Real>
struct Reduced {
  Real value;
  std::int64_t index = 0;
};

// In double, and with what each addition rounds away, so that only the result's rounding is left.
template <class Real, class Term>
Real sum(std::int64_t count, Term term) {
  double total = 0;
  double lost = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const double x = term(i);
    const double next = total + x;
    lost += std::abs(total) >= std::abs(x) ? (total - next) + x : (x - next) + total;
    total = next;
  }
  return static_cast<Real>(std::isfinite(total) ? total + lost : total);
}

template <class Real, class Term>
Real product(bool skips_zeros, std::int64_t count, Term term) {
  Real total = 1;
  for (std::int64_t i = 0; i < count; ++i) {
    if (const Real x = term(i); x != 0 || !skips_zeros) total *= x;
  }
  return total;
}

// The first of the best. If every term is skipped there is none, and the value is the worst finite one.
template <class Real, class Term>
Reduced<Real> select(Operator op, bool propagates_nan, std::int64_t count, Term term) {
  using Limits = std::numeric_limits<Real>;
  Reduced<Real> best{op == Operator::min ? Limits::max() : op == Operator::max ? Limits::lowest() : 0, -1};
  for (std::int64_t i = 0; i < count; ++i) {
    const Real x = op == Operator::amax ? std::abs(term(i)) : term(i);
    if (std::isnan(x)) {
      if (propagates_nan) return {x, i};
    } else if (best.index < 0 || (op == Operator::min ? x < best.value : x > best.value)) {
      best = {x, i};
    }
  }
  return best;
}

template <class Real, class Term>
Reduced<Real> reduce(Operator op, bool propagates_nan, std::int64_t count, Term term) {
  const auto magnitude = [&](std::int64_t i) { return std::abs(term(i)); };
  const auto square = [&](std::int64_t i) { return term(i) * term(i); };
  switch (op) {
    case Operator::add: return {sum<Real>(count, term)};
    case Operator::avg: return {sum<Real>(count, term) / static_cast<Real>(count)};
    case Operator::norm1: return {sum<Real>(count, magnitude)};
    case Operator::norm2: return {std::sqrt(sum<Real>(count, square))};
    case Operator::mul:
    case Operator::mul_no_zeros: return {product<Real>(op == Operator::mul_no_zeros, count, term)};
    default: return select<Real>(op, propagates_nan, count, term);
  }
}

}  // namespace dnnshim::reduction::reference
