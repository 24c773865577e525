#pragma once

#include "observe/call.h"

namespace dnnshim::observe::graph {

// Keeps a shadow of each backend descriptor. Takes each cudnnBackend call after it has succeeded, but a
// destruction before it runs.
void notice(const Invocation& invocation);

// For cudnnBackendExecute.
Decoder decode_execution;

// For cudnnConvolutionForward, cudnnConvolutionBackwardData and cudnnConvolutionBackwardFilter.
Decoder decode_convolution;

}  // namespace dnnshim::observe::graph
