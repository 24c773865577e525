#pragma once

#include <cstdint>
#include <span>

#include "core/argument.h"
#include "core/status.h"

namespace dnnshim::forward {

// All that forwarding needs to know about a function's type.
struct Prototype {
  std::span<const ParameterKind> parameters;
  cudnnStatus_t (*invoke)(void* function, const Argument* arguments);
  std::uint64_t written_tensors = 0;  // a bit for each parameter that is a descriptor which the call sets
};

// Calls a function of the real library with twins in place of our objects.
Status call(void* function, const Prototype& prototype, const Argument* arguments);

}  // namespace dnnshim::forward
