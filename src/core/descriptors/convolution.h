#pragma once

#include <cudnn.h>

#include "core/descriptors/plain.h"
#include "core/shape.h"

namespace dnnshim {

// The enumerations may hold values that only a later cuDNN knows.
struct ConvolutionDescriptor {
  static constexpr int kMostAxes = kMaxRank - 2;

  // As in cuDNN, entries past the count keep what an earlier setter gave them.
  int axis_count = 0;
  std::array<int, kMostAxes> pads{};
  std::array<int, kMostAxes> strides{};
  std::array<int, kMostAxes> dilations{};
  cudnnConvolutionMode_t mode = CUDNN_CONVOLUTION;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  cudnnReorderType_t reorder = CUDNN_DEFAULT_REORDER;
};

}  // namespace dnnshim

struct cudnnConvolutionStruct : dnnshim::PlainDescriptor<dnnshim::ConvolutionDescriptor> {};
