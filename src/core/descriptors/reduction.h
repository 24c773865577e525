#pragma once

#include <cudnn.h>

#include "core/descriptors/plain.h"

namespace dnnshim {

// The enumerations may hold values that only a later cuDNN knows.
struct ReductionDescriptor {
  cudnnReduceTensorOp_t op = CUDNN_REDUCE_TENSOR_ADD;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN;
  cudnnReduceTensorIndices_t indices = CUDNN_REDUCE_TENSOR_NO_INDICES;
  cudnnIndicesType_t index_type = CUDNN_32BIT_INDICES;  // cuDNN writes 32 bits whatever this says
};

}  // namespace dnnshim

struct cudnnReduceTensorStruct : dnnshim::PlainDescriptor<dnnshim::ReductionDescriptor> {};
