#pragma once

#include "core/device_facts.h"
#include "ops/attention/problem.h"

namespace dnnshim::attention {

// A forward pass with a few new queries, as when a model generates text.
constexpr bool is_decoding(const Problem& problem) { return !problem.is_backward && problem.queries <= 4; }

// Whether the problem is of a class on which our kernels were measured to beat cuDNN's, or that cuDNN gets
// wrong. Both were seen on Hopper.
bool beats_cudnn(const Problem& problem, bool is_banded, bool runs_on_wgmma, const DeviceFacts& facts);

// Whether the unordered backward pass was measured to be a tenth faster than the ordered one.
bool gains_from_any_order(const Problem& problem);

}  // namespace dnnshim::attention
