#pragma once

#include <cstdint>

#include "elementwise/job.h"

namespace dnnshim::tensors {

// The first six are in the order of cudnnOpTensorOp_t.
enum class Operator : std::uint8_t { add, multiply, minimum, maximum, square_root, complement, copy, fill };

// The operator works on alpha1 * a and alpha2 * b. `fill` gives alpha1.
struct Arithmetic {
  Operator op = Operator::copy;
  double alpha1 = 1;
  double alpha2 = 1;
  bool keeps_nan = false;  // in minimum and maximum
};

}  // namespace dnnshim::tensors
