#pragma once

#include <cudnn.h>

#include <cstdint>

#include "core/status.h"

// The forwarded calls that carry our objects behind a void pointer, where the type does not show them.
namespace dnnshim::forward {

Status set_backend_attribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type, std::int64_t count, const void* elements);
Status get_backend_attribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type, std::int64_t capacity, std::int64_t* count,
                             void* elements);

Status set_fused_parameter(cudnnFusedOpsConstParamPack_t pack, cudnnFusedOpsConstParamLabel_t label,
                           const void* parameter);
Status get_fused_parameter(cudnnFusedOpsConstParamPack_t pack, cudnnFusedOpsConstParamLabel_t label,
                           void* parameter, int* is_null);

}  // namespace dnnshim::forward
