#pragma once

#include "observe/call.h"

namespace dnnshim::observe {

bool decode_reduction(const Invocation& invocation, Call& call);

}  // namespace dnnshim::observe
