#pragma once

#include "observe/call.h"

namespace dnnshim::observe {

// For both directions. Turns down the calls that no problem string can express.
bool decode_softmax(const Invocation& invocation, Call& call);

}  // namespace dnnshim::observe
