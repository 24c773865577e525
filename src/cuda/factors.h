#pragma once

#include <type_traits>

namespace dnnshim::cuda {

// A kernel's argument in both compute types, so that one structure serves all and no thread converts it.
class Factor {
 public:
  constexpr Factor(double value = 0) : wide_(value), narrow_(static_cast<float>(value)) {}

  template <class Real>
  constexpr Real as() const {
    return std::is_same_v<Real, double> ? static_cast<Real>(wide_) : narrow_;
  }

 private:
  double wide_;
  float narrow_;
};

// output = alpha * result + beta * output
struct BlendFactors {
  Factor alpha = 1;
  Factor beta = 0;
};

}  // namespace dnnshim::cuda
