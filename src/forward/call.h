#pragma once

#include <cstdint>
#include <span>

#include "core/argument.h"
#include "core/status.h"
#include "forward/translator.h"

namespace dnnshim::forward {

// All that forwarding needs to know about a function's type.
struct Prototype {
  std::span<const ParameterKind> parameters;
  const Translator* const* translators;  // for each parameter
  cudnnStatus_t (*invoke)(void* function, const Argument* arguments);
  std::uint64_t written_descriptors = 0;  // a bit for each parameter that is a descriptor which the call sets
};

// Calls a function of the real library with twins in place of our objects.
Status call(void* function, const Prototype& prototype, const Argument* arguments);

}  // namespace dnnshim::forward
