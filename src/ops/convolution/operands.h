#pragma once

#include "core/element_type.h"
#include "core/shape.h"
#include "core/status.h"
#include "ops/convolution/problem.h"

// What a run takes beside the problem. Nothing here knows of descriptors.
namespace dnnshim::convolution {

// It has the output's shape, or its zero strides spread it over that.
struct Addend {
  const void* data = nullptr;
  Strides strides{};
};

inline bool is_laid_out_as_output(const Problem& problem, const Addend& addend) {
  const Shape shape = problem.shape(problem.output());
  for (int d = 0; d < shape.rank; ++d) {
    if (shape.dims[d] > 1 && addend.strides[d] != problem.strides[problem.output()][d]) return false;
  }
  return true;
}

// output = activation(alpha * convolution + beta * prior + bias)
struct Operands {
  std::array<const void*, kTensors> tensors{};
  void* output = nullptr;  // one of them
  Addend prior = {};       // the output itself, unless the call is the fused one; not read if beta is 0
  Addend bias = {};        // none if its data is null
  bool relu = false;       // it keeps NaN, as cuDNN's fused one does
};

// For a method that reads the prior at the output's offsets.
inline Status require_prior_as_output(const Problem& problem, const Operands& operands) {
  return problem.beta == 0 || is_laid_out_as_output(problem, operands.prior)
             ? Status{}
             : not_supported("z is laid out unlike y");
}

// db = alpha * (dy summed over all but its channels) + beta * db
struct BiasGradient {
  ElementType type = ElementType::f32;
  Shape shape;  // of dy
  Strides dy_strides{};
  std::int64_t db_stride = 1;
  double alpha = 1;
  double beta = 0;
};

}  // namespace dnnshim::convolution
