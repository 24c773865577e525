#pragma once

#include "core/handle.h"
#include "core/status.h"

namespace dnnshim::forward {

// Replaces our handle with its twin, which is made on first use. Null stays null.
Status to_twin(cudnnHandle_t& handle);

// The handle whose twin this is, or null.
cudnnHandle_t owner_of(cudnnHandle_t twin);

// At once, not at the next forwarded call: backend descriptors hold the twin and use it on their own.
Status set_twin_stream(Handle& handle, cudaStream_t stream);

Status destroy_twin(Handle& handle);

}  // namespace dnnshim::forward
