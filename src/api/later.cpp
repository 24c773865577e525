// The table's rows from later releases, for a build with DNNSHIM_LATER_FUNCTIONS. Our headers do not declare
// them, so each parameter is taken as a machine word. That is right for pointers and integers, on x86-64 and
// AArch64 alike. A function that takes a float or a tensor descriptor needs a declaration of its own.
#include <cstdint>

#include "api/boundary.h"

using namespace dnnshim::api;
using Word = std::uintptr_t;

#define DNNSHIM_LATER_PARAMETER(First, index) std::conditional_t<(index) == 0, First, Word>

#define DNNSHIM_LATER_FUNCTION(name, count, First)                          \
  extern "C" __attribute__((visibility("default")))                         \
  cudnnStatus_t name(DNNSHIM_LIST_##count(DNNSHIM_LATER_PARAMETER, First)); \
  DNNSHIM_EXPORT(name, count, kForwarded)

#define DNNSHIM_FUNCTION(...)
#include "api/table.def"
