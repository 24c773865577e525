#pragma once

#include "core/handle.h"
#include "ops/batch_norm/problem.h"

namespace dnnshim::batch_norm {

// Fails for a null handle, and declines if the handle leaves batch norm to the real library.
Status require_ours(const Handle* handle);

// Declines what the real library does faster on a shared GPU. Only x and the mode count, so that the queries
// and both passes of one problem agree.
Status require_ours(const Handle& handle, const Problem& problem);

// On the handle's backend. Operands that the problem does not use may hold anything.
Status run(const Handle& handle, const Problem& problem, Operands operands);

}  // namespace dnnshim::batch_norm
