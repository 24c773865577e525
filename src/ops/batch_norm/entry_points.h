#pragma once

#include <cudnn.h>

#include <cstddef>

#include "core/status.h"

namespace dnnshim::batch_norm {

// ---- cudnnBatchNormalization*

Status inference(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
                 cudnnTensorDescriptor_t x_desc, const void* x, cudnnTensorDescriptor_t y_desc, void* y,
                 cudnnTensorDescriptor_t scale_desc, const void* scale, const void* bias, const void* mean,
                 const void* variance, double epsilon);

Status training(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
                cudnnTensorDescriptor_t x_desc, const void* x, cudnnTensorDescriptor_t y_desc, void* y,
                cudnnTensorDescriptor_t scale_desc, const void* scale, const void* bias,
                double average_factor, void* running_mean, void* running_variance, double epsilon,
                void* saved_mean, void* saved_inverse_deviation);

Status backward(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
                const void* parameter_alpha, const void* parameter_beta, cudnnTensorDescriptor_t x_desc,
                const void* x, cudnnTensorDescriptor_t dy_desc, const void* dy,
                cudnnTensorDescriptor_t dx_desc, void* dx, cudnnTensorDescriptor_t scale_desc,
                const void* scale, void* dscale, void* dbias, double epsilon, const void* saved_mean,
                const void* saved_inverse_deviation);

Status training_ex(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops,
                   const void* alpha, const void* beta, cudnnTensorDescriptor_t x_desc, const void* x,
                   cudnnTensorDescriptor_t z_desc, const void* z, cudnnTensorDescriptor_t y_desc, void* y,
                   cudnnTensorDescriptor_t scale_desc, const void* scale, const void* bias,
                   double average_factor, void* running_mean, void* running_variance, double epsilon,
                   void* saved_mean, void* saved_inverse_deviation, cudnnActivationDescriptor_t activation,
                   void* workspace, std::size_t workspace_bytes, void* reserve, std::size_t reserve_size);

Status backward_ex(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops,
                   const void* alpha, const void* beta, const void* parameter_alpha,
                   const void* parameter_beta, cudnnTensorDescriptor_t x_desc, const void* x,
                   cudnnTensorDescriptor_t y_desc, const void* y, cudnnTensorDescriptor_t dy_desc,
                   const void* dy, cudnnTensorDescriptor_t dz_desc, void* dz, cudnnTensorDescriptor_t dx_desc,
                   void* dx, cudnnTensorDescriptor_t scale_desc, const void* scale, const void* bias,
                   void* dscale, void* dbias, double epsilon, const void* saved_mean,
                   const void* saved_inverse_deviation, cudnnActivationDescriptor_t activation,
                   void* workspace, std::size_t workspace_bytes, void* reserve, std::size_t reserve_size);

Status training_workspace(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops,
                          cudnnTensorDescriptor_t x_desc, cudnnTensorDescriptor_t z_desc,
                          cudnnTensorDescriptor_t y_desc, cudnnTensorDescriptor_t scale_desc,
                          cudnnActivationDescriptor_t activation, std::size_t* bytes);

Status backward_workspace(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops,
                          cudnnTensorDescriptor_t x_desc, cudnnTensorDescriptor_t y_desc,
                          cudnnTensorDescriptor_t dy_desc, cudnnTensorDescriptor_t dz_desc,
                          cudnnTensorDescriptor_t dx_desc, cudnnTensorDescriptor_t scale_desc,
                          cudnnActivationDescriptor_t activation, std::size_t* bytes);

Status reserve_space(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops,
                     cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t x_desc,
                     std::size_t* bytes);

// ---- cudnnNormalization*

Status norm_inference(cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops,
                      cudnnNormAlgo_t algorithm, const void* alpha, const void* beta,
                      cudnnTensorDescriptor_t x_desc, const void* x, cudnnTensorDescriptor_t scale_desc,
                      const void* scale, const void* bias, cudnnTensorDescriptor_t mean_desc,
                      const void* mean, const void* variance, cudnnTensorDescriptor_t z_desc, const void* z,
                      cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t y_desc, void* y,
                      double epsilon, int groups);

Status norm_training(cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops,
                     cudnnNormAlgo_t algorithm, const void* alpha, const void* beta,
                     cudnnTensorDescriptor_t x_desc, const void* x, cudnnTensorDescriptor_t scale_desc,
                     const void* scale, const void* bias, double average_factor,
                     cudnnTensorDescriptor_t mean_desc, void* running_mean, void* running_variance,
                     double epsilon, void* saved_mean, void* saved_inverse_deviation,
                     cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t z_desc, const void* z,
                     cudnnTensorDescriptor_t y_desc, void* y, void* workspace, std::size_t workspace_bytes,
                     void* reserve, std::size_t reserve_size, int groups);

Status norm_backward(cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops,
                     cudnnNormAlgo_t algorithm, const void* alpha, const void* beta,
                     const void* parameter_alpha, const void* parameter_beta, cudnnTensorDescriptor_t x_desc,
                     const void* x, cudnnTensorDescriptor_t y_desc, const void* y,
                     cudnnTensorDescriptor_t dy_desc, const void* dy, cudnnTensorDescriptor_t dz_desc,
                     void* dz, cudnnTensorDescriptor_t dx_desc, void* dx, cudnnTensorDescriptor_t scale_desc,
                     const void* scale, const void* bias, void* dscale, void* dbias, double epsilon,
                     cudnnTensorDescriptor_t mean_desc, const void* saved_mean,
                     const void* saved_inverse_deviation, cudnnActivationDescriptor_t activation,
                     void* workspace, std::size_t workspace_bytes, void* reserve, std::size_t reserve_size,
                     int groups);

Status norm_training_workspace(cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops,
                               cudnnNormAlgo_t algorithm, cudnnTensorDescriptor_t x_desc,
                               cudnnTensorDescriptor_t z_desc, cudnnTensorDescriptor_t y_desc,
                               cudnnTensorDescriptor_t scale_desc, cudnnActivationDescriptor_t activation,
                               cudnnTensorDescriptor_t mean_desc, std::size_t* bytes, int groups);

Status norm_backward_workspace(cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops,
                               cudnnNormAlgo_t algorithm, cudnnTensorDescriptor_t x_desc,
                               cudnnTensorDescriptor_t y_desc, cudnnTensorDescriptor_t dy_desc,
                               cudnnTensorDescriptor_t dz_desc, cudnnTensorDescriptor_t dx_desc,
                               cudnnTensorDescriptor_t scale_desc, cudnnActivationDescriptor_t activation,
                               cudnnTensorDescriptor_t mean_desc, std::size_t* bytes, int groups);

Status norm_reserve_space(cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops,
                          cudnnNormAlgo_t algorithm, cudnnActivationDescriptor_t activation,
                          cudnnTensorDescriptor_t x_desc, std::size_t* bytes, int groups);

// ---- Descriptors and errors

Status derive_descriptor(cudnnTensorDescriptor_t derived, cudnnTensorDescriptor_t x_desc,
                         cudnnBatchNormMode_t mode);

Status derive_norm_descriptors(cudnnTensorDescriptor_t parameters, cudnnTensorDescriptor_t statistics,
                               cudnnTensorDescriptor_t x_desc, cudnnNormMode_t mode, int groups);

Status query_runtime_error(cudnnHandle_t handle, cudnnStatus_t* status, cudnnErrQueryMode_t mode,
                           cudnnRuntimeTag_t* tag);

}  // namespace dnnshim::batch_norm
