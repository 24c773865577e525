#pragma once

#include "core/handle.h"
#include "core/status.h"
#include "ops/convolution/methods.h"
#include "ops/convolution/operands.h"

// Each computes on the handle's backend.
namespace dnnshim::convolution {

Status run(const Handle& handle, const Choice& choice, const Problem& problem, const Operands& operands,
           void* workspace);
Status run(const Handle& handle, const BiasGradient& gradient, const void* dy, void* db);
Status write_columns(const Handle& handle, const Problem& problem, const void* image, void* columns);

}  // namespace dnnshim::convolution
