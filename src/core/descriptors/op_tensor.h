#pragma once

#include <cudnn.h>

#include "core/descriptors/plain.h"

namespace dnnshim {

struct OpTensorDescriptor {
  cudnnOpTensorOp_t op = CUDNN_OP_TENSOR_ADD;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN;
};

}  // namespace dnnshim

struct cudnnOpTensorStruct : dnnshim::PlainDescriptor<dnnshim::OpTensorDescriptor> {};
