#pragma once

#include "core/descriptors/reduction.h"
#include "core/tensor_argument.h"
#include "ops/reduction/problem.h"

namespace dnnshim::reduction {

// Declines values that only a later cuDNN may know.
Status check_values(const ReductionDescriptor& reduction);

// NOT_SUPPORTED for the layouts that require_plain_layout refuses, except negative strides.
Status require_reducible_layout(const TensorArgument& tensor);

// Fills in all of the problem but alpha and beta. It looks at no data, so that a size query is declined
// exactly when its call will be, and the two are answered by the same library.
Status check(const cudnnReduceTensorStruct* reduction, const TensorArgument& a, const TensorArgument& c,
             Problem& problem);

}  // namespace dnnshim::reduction
