#pragma once

#include <cudnn.h>

#include <cstdint>

#include "core/status.h"
#include "forward/dropout_twin.h"
#include "forward/real_function.h"

// The forwarded calls that carry our objects where the type of a parameter is not enough to replace them.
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

// These two getters hand back the dropout descriptors that they were given, which were twins.
template <class... Parameters>
Status get_with_owners(RealFunction<cudnnStatus_t(Parameters...)>& get, Parameters... arguments) {
  DNNSHIM_TRY(get(arguments...));
  const auto restore = []<class Parameter>([[maybe_unused]] Parameter argument) {
    if constexpr (std::is_same_v<Parameter, cudnnDropoutDescriptor_t*>) to_owner(argument);
  };
  (restore(arguments), ...);
  return {};
}

inline constexpr auto kGetRnn = [](auto... arguments) {
  return get_with_owners(DNNSHIM_REAL_FUNCTION(cudnnGetRNNDescriptor_v8), arguments...);
};
inline constexpr auto kGetAttention = [](auto... arguments) {
  return get_with_owners(DNNSHIM_REAL_FUNCTION(cudnnGetAttnDescriptor), arguments...);
};

}  // namespace dnnshim::forward
