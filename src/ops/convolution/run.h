#pragma once

#include "core/handle.h"
#include "core/status.h"
#include "ops/convolution/operands.h"

// Who convolves, and where. Kernels belong behind `run`, and `require_ours` is what keeps a GPU's calls from
// it.
namespace dnnshim::convolution {

// Declines what the real library is to serve. Every call, query and search asks this first, so that an
// algorithm or a workspace size from one library is never given to the other.
Status require_ours(const Handle* handle);

// Every algorithm id runs this, with no workspace.
Status run(const Handle& handle, const Problem& problem, const Operands& operands);

}  // namespace dnnshim::convolution
