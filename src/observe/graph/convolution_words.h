#pragma once

#include <cudnn.h>

#include <array>

#include "core/shape.h"
#include "ops/convolution/problem.h"

// How a convolution is spelt in a problem string and in the graph API. The harness reads what we write.
namespace dnnshim::observe::graph {

struct ConvolutionWords {
  const char* operation;
  std::array<const char*, convolution::kTensors> names;
  cudnnBackendDescriptorType_t descriptor;
  std::array<cudnnBackendAttributeName_t, convolution::kTensors> tensors;
  cudnnBackendAttributeName_t geometry;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
};

// In the order of convolution::Direction.
inline constexpr ConvolutionWords kConvolutionWords[] = {
    {"convolution_forward",
     {"x", "w", "y"},
     CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {"convolution_backward_data",
     {"dx", "w", "dy"},
     CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {"convolution_backward_filter",
     {"x", "dw", "dy"},
     CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
};

constexpr const ConvolutionWords& words_of(convolution::Direction direction) {
  return kConvolutionWords[static_cast<int>(direction)];
}

// In the order of convolution::Math.
inline constexpr const char* kMathWords[] = {"default", "tensor", "convert", "fma"};

// All 0 if the elements are too many to count.
constexpr Strides layout_strides(const Shape& shape, bool channels_last) {
  Strides strides{};
  std::int64_t stride = channels_last ? shape.dims[1] : 1;
  for (int d = shape.rank - 1; d >= 0; --d) {
    const bool is_innermost = channels_last && d == 1;
    strides[d] = is_innermost ? 1 : stride;
    if (!is_innermost && __builtin_mul_overflow(stride, shape.dims[d], &stride)) return {};
  }
  return strides;
}

}  // namespace dnnshim::observe::graph
