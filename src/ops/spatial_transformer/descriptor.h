#pragma once

#include <cudnn.h>

#include "core/status.h"

namespace dnnshim::spatial_transformer {

Status set_descriptor(cudnnSpatialTransformerDescriptor_t descriptor, cudnnSamplerType_t sampler,
                      cudnnDataType_t type, int rank, const int* dims);

}  // namespace dnnshim::spatial_transformer
