#pragma once

#include <cudnn.h>

#include "core/status.h"

// The convolution descriptor, and the queries that need no handle.
namespace dnnshim::convolution {

Status set_descriptor(cudnnConvolutionDescriptor_t descriptor, int axis_count, const int* pads,
                      const int* strides, const int* dilations, cudnnConvolutionMode_t mode,
                      cudnnDataType_t compute_type);
Status set_descriptor_2d(cudnnConvolutionDescriptor_t descriptor, int pad_h, int pad_w, int stride_h,
                         int stride_w, int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                         cudnnDataType_t compute_type);
Status set_groups(cudnnConvolutionDescriptor_t descriptor, int groups);
Status set_math(cudnnConvolutionDescriptor_t descriptor, cudnnMathType_t math);
Status set_reorder(cudnnConvolutionDescriptor_t descriptor, cudnnReorderType_t reorder);

Status get_descriptor(cudnnConvolutionDescriptor_t descriptor, int room, int* axis_count, int* pads,
                      int* strides, int* dilations, cudnnConvolutionMode_t* mode,
                      cudnnDataType_t* compute_type);
Status get_descriptor_2d(cudnnConvolutionDescriptor_t descriptor, int* pad_h, int* pad_w, int* stride_h,
                         int* stride_w, int* dilation_h, int* dilation_w, cudnnConvolutionMode_t* mode,
                         cudnnDataType_t* compute_type);
Status get_groups(cudnnConvolutionDescriptor_t descriptor, int* groups);
Status get_math(cudnnConvolutionDescriptor_t descriptor, cudnnMathType_t* math);
Status get_reorder(cudnnConvolutionDescriptor_t descriptor, cudnnReorderType_t* reorder);

Status get_output_dims(cudnnConvolutionDescriptor_t descriptor, cudnnTensorDescriptor_t x_desc,
                       cudnnFilterDescriptor_t w_desc, int rank, int* dims);
Status get_output_dims_2d(cudnnConvolutionDescriptor_t descriptor, cudnnTensorDescriptor_t x_desc,
                          cudnnFilterDescriptor_t w_desc, int* n, int* c, int* h, int* w);

}  // namespace dnnshim::convolution
