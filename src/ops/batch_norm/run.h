#pragma once

#include "core/handle.h"
#include "ops/batch_norm/problem.h"

namespace dnnshim::batch_norm {

// Declines what the real library does faster on a shared GPU. Only x and the mode count, so that the queries
// and both passes of one problem agree.
Status decline_if_slow_when_shared(const Handle& handle, const Problem& problem);

// On the handle's backend. Operands that the problem does not use may hold anything.
Status run(const Handle& handle, const Problem& problem, Operands operands);

}  // namespace dnnshim::batch_norm
