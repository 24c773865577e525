#pragma once

#include <cudnn.h>

#include "core/status.h"
#include "ops/spatial_transformer/descriptor.h"

namespace dnnshim::spatial_transformer {

Status grid_forward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer, const void* theta,
                    void* grid);
Status grid_backward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer, const void* dgrid,
                     void* dtheta);

// As in cuDNN, the grid's type and size come from the tensors, whatever the descriptor holds.
Status sampler_forward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer,
                       const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* grid,
                       const void* beta, cudnnTensorDescriptor_t y_desc, void* y);
Status sampler_backward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer,
                        const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
                        cudnnTensorDescriptor_t dx_desc, void* dx, const void* grid_alpha,
                        cudnnTensorDescriptor_t dy_desc, const void* dy, const void* grid,
                        const void* grid_beta, void* dgrid);

}  // namespace dnnshim::spatial_transformer
