#pragma once

#include <cudnn.h>

#include "core/status.h"

namespace dnnshim::local_norm {

Status set_descriptor(cudnnLRNDescriptor_t descriptor, unsigned window, double alpha, double beta, double k);

// Skips the results that are null.
Status get_descriptor(cudnnLRNDescriptor_t descriptor, unsigned* window, double* alpha, double* beta,
                      double* k);

}  // namespace dnnshim::local_norm
