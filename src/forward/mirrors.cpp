#include "forward/mirrors.h"

namespace dnnshim::forward {

Status Mirror<cudnnActivationDescriptor_t>::write(cudnnActivationDescriptor_t twin, const Values& values) {
  DNNSHIM_TRY(
      DNNSHIM_REAL_FUNCTION(cudnnSetActivationDescriptor)(twin, values.mode, values.nan, values.coefficient));
  return DNNSHIM_REAL_FUNCTION(cudnnSetActivationDescriptorSwishBeta)(twin, values.swish_beta);
}

Status Mirror<cudnnActivationDescriptor_t>::read(cudnnActivationDescriptor_t twin, Values& values) {
  DNNSHIM_TRY(DNNSHIM_REAL_FUNCTION(cudnnGetActivationDescriptor)(twin, &values.mode, &values.nan,
                                                                  &values.coefficient));
  return DNNSHIM_REAL_FUNCTION(cudnnGetActivationDescriptorSwishBeta)(twin, &values.swish_beta);
}

Status Mirror<cudnnReduceTensorDescriptor_t>::write(cudnnReduceTensorDescriptor_t twin,
                                                    const Values& values) {
  return DNNSHIM_REAL_FUNCTION(cudnnSetReduceTensorDescriptor)(twin, values.op, values.compute_type,
                                                               values.nan, values.indices, values.index_type);
}

Status Mirror<cudnnReduceTensorDescriptor_t>::read(cudnnReduceTensorDescriptor_t twin, Values& values) {
  return DNNSHIM_REAL_FUNCTION(cudnnGetReduceTensorDescriptor)(
      twin, &values.op, &values.compute_type, &values.nan, &values.indices, &values.index_type);
}

}  // namespace dnnshim::forward
