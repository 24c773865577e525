#pragma once

#include "graph/lowered.h"

// The types in which the plain engine multiplies, so that no digit that the graph keeps is lost.
namespace dnnshim::graph::plain {

constexpr bool exceeds_float(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE || type == CUDNN_DATA_INT32 || type == CUDNN_DATA_INT64;
}

// The type of both factors of a Matmul.
cudnnDataType_t matmul_factor_type(const Lowered& graph, const Value& product);

struct ConvolutionTypes {
  cudnnDataType_t factors = CUDNN_DATA_FLOAT;
  cudnnDataType_t sums = CUDNN_DATA_FLOAT;
  bool has_f32_factor = false;  // as stated; only such a factor loses anything to TF32
  bool stays_f32 = false;       // the sums need no copy in the value's own type
};

ConvolutionTypes convolution_types(const Lowered& graph, ValueId id);

}  // namespace dnnshim::graph::plain
