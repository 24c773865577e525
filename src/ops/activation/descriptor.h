#pragma once

#include <cudnn.h>

#include "core/status.h"

namespace dnnshim::activation {

Status set_descriptor(cudnnActivationDescriptor_t descriptor, cudnnActivationMode_t mode,
                      cudnnNanPropagation_t nan, double coefficient);
Status get_descriptor(cudnnActivationDescriptor_t descriptor, cudnnActivationMode_t* mode,
                      cudnnNanPropagation_t* nan, double* coefficient);
Status set_swish_beta(cudnnActivationDescriptor_t descriptor, double beta);
Status get_swish_beta(cudnnActivationDescriptor_t descriptor, double* beta);

}  // namespace dnnshim::activation
