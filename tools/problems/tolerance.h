#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "problems/values.h"

// The error analysis that operations share. docs/internals/tolerances.md explains each term.
namespace dnnshim::harness {

inline constexpr double kTf32Epsilon = 0x1p-10;

// A few roundings, and an exp, log or division that is good to two units in the last place.
inline constexpr double kElementaryEpsilons = 8;

inline const TypeFacts& compute_facts(ElementType type) { return facts_of(compute_type_of(type)); }

// The error of a sum in any reasonable order, in epsilons of the sum of the terms' magnitudes.
// Independent roundings grow as a square root. Terms too small to move a long running sum are lost in
// proportion to their number. Equal terms round the same way, half an epsilon each along one thread's chain.
inline double sum_epsilons(std::int64_t terms, std::int64_t repeated_terms) {
  constexpr std::int64_t kLongestChain = 1024;
  const auto count = static_cast<double>(terms);
  return std::sqrt(count) + count / 2048 + static_cast<double>(std::min(repeated_terms, kLongestChain)) / 2;
}

// What storing a result in a type narrower than the compute type may cost. A 16-bit result may be
// rounded twice, since a kernel that makes two passes keeps its intermediate values in the output.
inline double storage_error(ElementType type, double scale) {
  if (type == ElementType::int8) return 0.5;
  if (size_of(type) != 2) return 0;
  const double epsilon = facts_of(type).epsilon;
  return scale * epsilon * (1 + epsilon / 4);
}

}  // namespace dnnshim::harness
