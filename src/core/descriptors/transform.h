#pragma once

#include <cudnn.h>

#include "core/descriptors/plain.h"
#include "core/shape.h"

namespace dnnshim {

// As in cuDNN, a setter leaves alone the entries that it is not given, and they still count.
struct TransformDescriptor {
  int rank = kMaxRank;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  std::array<std::int32_t, kMaxRank> pad_before{};
  std::array<std::int32_t, kMaxRank> pad_after{};
  std::array<std::uint32_t, kMaxRank - 2> folds{};  // of the spatial dimensions; 0 means 1
  cudnnFoldingDirection_t direction = CUDNN_TRANSFORM_FOLD;

  std::int64_t fold(int d) const { return d < 2 || folds[d - 2] == 0 ? 1 : folds[d - 2]; }
};

}  // namespace dnnshim

struct cudnnTensorTransformStruct : dnnshim::PlainDescriptor<dnnshim::TransformDescriptor> {};
