#pragma once

#include <cmath>
#include <cstdint>

namespace dnnshim {

// A sum in a reference, with what a referee needs to bound its rounding error.
struct TrackedSum {
  double value = 0;
  double magnitude = 0;
  std::int64_t terms = 0;
  double squares = 0;

  void add(double term) {
    value += term;
    magnitude += std::abs(term);
    ++terms;
    squares += term * term;
  }
};

}  // namespace dnnshim
