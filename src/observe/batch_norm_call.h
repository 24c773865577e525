#pragma once

#include "observe/call.h"

namespace dnnshim::observe {

// For every pass of both APIs. Turns down the calls that no problem string can express.
bool decode_batch_norm(const Invocation& invocation, Call& call);

}  // namespace dnnshim::observe
