#pragma once

#include <cudnn.h>

#include "core/status.h"
#include "ops/pooling/descriptor.h"

namespace dnnshim::pooling {

Status forward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling, const void* alpha,
               cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
               cudnnTensorDescriptor_t y_desc, void* y);

// For an average, x, y and their descriptors may be null.
Status backward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling, const void* alpha,
                cudnnTensorDescriptor_t y_desc, const void* y, cudnnTensorDescriptor_t dy_desc,
                const void* dy, cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
                cudnnTensorDescriptor_t dx_desc, void* dx);

}  // namespace dnnshim::pooling
