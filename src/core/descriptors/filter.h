#pragma once

#include <cudnn.h>

#include "core/descriptors/plain.h"
#include "core/shape.h"

namespace dnnshim {

// Rank 0 until it is set.
struct FilterDescriptor {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  int rank = 0;
  std::array<int, kMaxRank> dims{};  // as the caller gave them
};

}  // namespace dnnshim

struct cudnnFilterStruct : dnnshim::PlainDescriptor<dnnshim::FilterDescriptor> {};
