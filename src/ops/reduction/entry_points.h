#pragma once

#include <cudnn.h>

#include "core/status.h"

namespace dnnshim::reduction {

Status set_descriptor(cudnnReduceTensorDescriptor_t descriptor, cudnnReduceTensorOp_t op,
                      cudnnDataType_t compute_type, cudnnNanPropagation_t nan,
                      cudnnReduceTensorIndices_t indices, cudnnIndicesType_t index_type);
Status get_descriptor(cudnnReduceTensorDescriptor_t descriptor, cudnnReduceTensorOp_t* op,
                      cudnnDataType_t* compute_type, cudnnNanPropagation_t* nan,
                      cudnnReduceTensorIndices_t* indices, cudnnIndicesType_t* index_type);

Status get_indices_size(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t descriptor,
                        cudnnTensorDescriptor_t a_desc, cudnnTensorDescriptor_t c_desc, std::size_t* bytes);
Status get_workspace_size(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t descriptor,
                          cudnnTensorDescriptor_t a_desc, cudnnTensorDescriptor_t c_desc, std::size_t* bytes);

Status reduce(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t descriptor, void* indices,
              std::size_t indices_bytes, void* workspace, std::size_t workspace_bytes, const void* alpha,
              cudnnTensorDescriptor_t a_desc, const void* a, const void* beta, cudnnTensorDescriptor_t c_desc,
              void* c);

}  // namespace dnnshim::reduction
