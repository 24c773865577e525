#pragma once

#include <cudnn.h>

#include "core/status.h"

namespace dnnshim::pooling {

Status set_2d(cudnnPoolingDescriptor_t descriptor, cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
              int window_h, int window_w, int padding_h, int padding_w, int stride_h, int stride_w);
Status set_nd(cudnnPoolingDescriptor_t descriptor, cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
              int rank, const int* window, const int* padding, const int* stride);

Status get_2d(cudnnPoolingDescriptor_t descriptor, cudnnPoolingMode_t* mode, cudnnNanPropagation_t* nan,
              int* window_h, int* window_w, int* padding_h, int* padding_w, int* stride_h, int* stride_w);
Status get_nd(cudnnPoolingDescriptor_t descriptor, int most_axes, cudnnPoolingMode_t* mode,
              cudnnNanPropagation_t* nan, int* rank, int* window, int* padding, int* stride);

Status get_output_2d(cudnnPoolingDescriptor_t descriptor, cudnnTensorDescriptor_t input, int* n, int* c,
                     int* h, int* w);
Status get_output_nd(cudnnPoolingDescriptor_t descriptor, cudnnTensorDescriptor_t input, int rank, int* dims);

Status require_known(cudnnPoolingMode_t mode);

}  // namespace dnnshim::pooling
