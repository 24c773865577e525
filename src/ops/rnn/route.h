#pragma once

#include <cudnn.h>

#include "core/descriptors/rnn.h"
#include "core/device_facts.h"
#include "core/handle.h"
#include "core/status.h"

namespace dnnshim::rnn {

// Whether the RNN is of a class on which our kernels were measured to beat cuDNN's, which was on Hopper.
//
// Its calls share the reserve space and the sizes of a query, so they must all have one owner. Programs size
// their spaces for the largest batch, and PyTorch's backward pass may name another algorithm or math type
// than its forward pass. So none of these plays a part.
bool beats_cudnn(const RnnDescriptor& descriptor, const DeviceFacts& facts);

// The first check of every call that takes an RNN.
Status require_ours(const Handle* handle, const RnnDescriptor* descriptor);

}  // namespace dnnshim::rnn
