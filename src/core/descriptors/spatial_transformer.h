#pragma once

#include <cudnn.h>

#include <array>

#include "core/descriptors/plain.h"
#include "core/shape.h"

namespace dnnshim {

// As in cuDNN, any rank and dimensions may be set: the calls that compute judge them.
struct SpatialTransformerDescriptor {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int rank = 0;
  std::array<int, kMaxRank> dims{};  // of the sampler's output
};

}  // namespace dnnshim

struct cudnnSpatialTransformerStruct : dnnshim::PlainDescriptor<dnnshim::SpatialTransformerDescriptor> {};
