#pragma once

#include <cudnn.h>

#include <cstddef>

#include "core/status.h"

// The tensor descriptor calls.
namespace dnnshim::api {

Status create_tensor(cudnnTensorDescriptor_t* tensor);
Status destroy_tensor(cudnnTensorDescriptor_t tensor);

Status set_packed_tensor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format, cudnnDataType_t type,
                         int rank, const int* dims);
Status set_packed_tensor_4d(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format, cudnnDataType_t type,
                            int n, int c, int h, int w);
Status set_strided_tensor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank, const int* dims,
                          const int* strides);
Status set_strided_tensor_4d(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int n, int c, int h, int w,
                             int n_stride, int c_stride, int h_stride, int w_stride);

Status get_tensor(cudnnTensorDescriptor_t tensor, int max_rank, cudnnDataType_t* type, int* rank, int* dims,
                  int* strides);
Status get_tensor_4d(cudnnTensorDescriptor_t tensor, cudnnDataType_t* type, int* n, int* c, int* h, int* w,
                     int* n_stride, int* c_stride, int* h_stride, int* w_stride);
Status get_tensor_bytes(cudnnTensorDescriptor_t tensor, std::size_t* bytes);

}  // namespace dnnshim::api
