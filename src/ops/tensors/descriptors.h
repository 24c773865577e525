#pragma once

#include <cudnn.h>

#include <cstddef>
#include <cstdint>

#include "core/descriptors/filter.h"
#include "core/descriptors/transform.h"
#include "core/tensor_descriptor.h"

// The filter, OpTensor and transform descriptors.
namespace dnnshim::tensors {

Status set_filter(cudnnFilterDescriptor_t filter, cudnnDataType_t type, cudnnTensorFormat_t format, int rank,
                  const int* dims);
Status set_filter_4d(cudnnFilterDescriptor_t filter, cudnnDataType_t type, cudnnTensorFormat_t format, int k,
                     int c, int h, int w);
Status get_filter(cudnnFilterDescriptor_t filter, int max_rank, cudnnDataType_t* type,
                  cudnnTensorFormat_t* format, int* rank, int* dims);
Status get_filter_4d(cudnnFilterDescriptor_t filter, cudnnDataType_t* type, cudnnTensorFormat_t* format,
                     int* k, int* c, int* h, int* w);
Status get_filter_bytes(cudnnFilterDescriptor_t filter, std::size_t* bytes);

// The packed tensor that a filter is. An unset filter gives an unset tensor.
Status describe_filter(const FilterDescriptor& filter, TensorDescriptor& tensor);

Status set_operator(cudnnOpTensorDescriptor_t descriptor, cudnnOpTensorOp_t op, cudnnDataType_t compute_type,
                    cudnnNanPropagation_t nan);
Status get_operator(cudnnOpTensorDescriptor_t descriptor, cudnnOpTensorOp_t* op,
                    cudnnDataType_t* compute_type, cudnnNanPropagation_t* nan);

Status set_transform(cudnnTensorTransformDescriptor_t transform, std::uint32_t rank,
                     cudnnTensorFormat_t format, const std::int32_t* pad_before,
                     const std::int32_t* pad_after, const std::uint32_t* folds,
                     cudnnFoldingDirection_t direction);
Status get_transform(cudnnTensorTransformDescriptor_t transform, std::uint32_t max_rank,
                     cudnnTensorFormat_t* format, std::int32_t* pad_before, std::int32_t* pad_after,
                     std::uint32_t* folds, cudnnFoldingDirection_t* direction);
Status init_transform_destination(cudnnTensorTransformDescriptor_t transform, cudnnTensorDescriptor_t source,
                                  cudnnTensorDescriptor_t destination, std::size_t* bytes);

}  // namespace dnnshim::tensors
