#include <cudnn.h>

#include "api/boundary.h"
#include "api/errors.h"
#include "api/handles.h"
#include "api/parameters.h"
#include "api/status_name.h"
#include "api/tensors.h"
#include "api/undeclared.h"
#include "api/versions.h"
#include "ops/softmax/entry_points.h"

#ifndef DNNSHIM_HEADERS
#error "NVIDIA's cudnn.h came before ours in the include path"
#endif

using namespace dnnshim;
using namespace dnnshim::api;

#define DNNSHIM_CROSS(implementation, name, ...) \
  cross_boundary<implementation>(name __VA_OPT__(, ) __VA_ARGS__)

#define DNNSHIM_FUNCTION(name, count, implementation)                                          \
  extern "C" __attribute__((visibility("default"))) DNNSHIM_RESULT(name)                       \
      name(DNNSHIM_LIST_##count(DNNSHIM_PARAMETER, name)) {                                    \
    return DNNSHIM_CROSS(implementation, #name, DNNSHIM_LIST_##count(DNNSHIM_ARGUMENT, name)); \
  }

#include "api/table.def"
