#include <cudnn.h>

#include "api/boundary.h"
#include "api/dropout.h"
#include "api/errors.h"
#include "api/handles.h"
#include "api/plain_descriptors.h"
#include "api/status_name.h"
#include "api/tensors.h"
#include "api/undeclared.h"
#include "api/versions.h"
#include "api/widening.h"
#include "forward/carriers.h"
#include "observe/batch_norm_call.h"
#include "observe/elementwise_calls.h"
#include "observe/graph/decoders.h"
#include "observe/image_calls.h"
#include "observe/reduction_call.h"
#include "observe/softmax_call.h"
#include "ops/activation/descriptor.h"
#include "ops/activation/entry_points.h"
#include "ops/batch_norm/entry_points.h"
#include "ops/convolution/descriptor.h"
#include "ops/convolution/entry_points.h"
#include "ops/convolution/search.h"
#include "ops/dropout/entry_points.h"
#include "ops/local_norm/entry_points.h"
#include "ops/pooling/entry_points.h"
#include "ops/reduction/entry_points.h"
#include "ops/softmax/entry_points.h"
#include "ops/spatial_transformer/entry_points.h"
#include "ops/tensors/descriptors.h"
#include "ops/tensors/entry_points.h"

#ifndef DNNSHIM_HEADERS
#error "NVIDIA's cudnn.h came before ours in the include path"
#endif

using namespace dnnshim;
using namespace dnnshim::api;
using namespace dnnshim::observe;

#define DNNSHIM_FUNCTION DNNSHIM_EXPORT
#include "api/table.def"
