#pragma once

#include <cudnn.h>

#include "core/status.h"
#include "ops/local_norm/descriptor.h"

namespace dnnshim::local_norm {

Status lrn_forward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnLRNMode_t mode, const void* alpha,
                   cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
                   cudnnTensorDescriptor_t y_desc, void* y);

// As in cuDNN, y and its descriptor are ignored.
Status lrn_backward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnLRNMode_t mode, const void* alpha,
                    cudnnTensorDescriptor_t y_desc, const void* y, cudnnTensorDescriptor_t dy_desc,
                    const void* dy, cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
                    cudnnTensorDescriptor_t dx_desc, void* dx);

// The means and their gradient may be null.
Status divisive_forward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnDivNormMode_t mode,
                        const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* means,
                        void* temp, void* temp2, const void* beta, cudnnTensorDescriptor_t y_desc, void* y);
Status divisive_backward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnDivNormMode_t mode,
                         const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* means,
                         const void* dy, void* temp, void* temp2, const void* beta,
                         cudnnTensorDescriptor_t dx_desc, void* dx, void* dmeans);

}  // namespace dnnshim::local_norm
