#pragma once

#include <cstdint>

#include "core/element_type.h"
#include "core/shape.h"

namespace dnnshim::reduction {

// In the order of cudnnReduceTensorOp_t.
enum class Operator : std::uint8_t { add, mul, min, max, amax, avg, norm1, norm2, mul_no_zeros };

// Whether the result is one of the elements, and so has an index.
constexpr bool selects(Operator op) {
  return op == Operator::min || op == Operator::max || op == Operator::amax;
}

constexpr bool multiplies(Operator op) { return op == Operator::mul || op == Operator::mul_no_zeros; }

// A call that passed its checks, less its pointers: c = alpha * reduce(a) + beta * c.
struct Problem {
  Operator op = Operator::add;
  bool propagates_nan = false;
  bool has_indices = false;
  ElementType a_type = ElementType::f32;
  ElementType c_type = ElementType::f32;
  Shape shape;                      // of a
  unsigned reduced_dimensions = 0;  // bit d is set where c has 1
  Strides a_strides{};
  Strides c_strides{};
  double alpha = 1;
  double beta = 0;

  constexpr bool computes_in_double() const { return a_type == ElementType::f64; }
  constexpr bool reduces(int d) const { return (reduced_dimensions >> d & 1) != 0; }

  constexpr std::int64_t terms() const {
    std::int64_t count = 1;
    for (int d = 0; d < shape.rank; ++d) count *= reduces(d) ? shape.dims[d] : 1;
    return count;
  }

  constexpr std::int64_t outputs() const { return shape.elements() / terms(); }
};

struct Operands {
  const void* a = nullptr;
  void* c = nullptr;
  void* indices = nullptr;  // packed in the order of c's dimensions, whatever its strides
  void* workspace = nullptr;
};

}  // namespace dnnshim::reduction
