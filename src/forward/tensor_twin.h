#pragma once

#include "core/status.h"
#include "core/tensor_descriptor.h"

namespace dnnshim::forward {

// Replaces our descriptor with its twin, brought up to date. Null stays null.
Status to_twin(cudnnTensorDescriptor_t& tensor);

// The same for a descriptor that the call will set, whose present value the real library need not accept.
Status to_writable_twin(cudnnTensorDescriptor_t& tensor);

// Takes over what the real library wrote to the twin.
Status copy_from_twin(cudnnTensorStruct& tensor);

void destroy_twin(cudnnTensorStruct& tensor);

}  // namespace dnnshim::forward
