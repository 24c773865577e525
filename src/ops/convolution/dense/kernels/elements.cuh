#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cutlass/numeric_types.h>

#include <type_traits>

#include "core/element_type.h"

namespace dnnshim::convolution::dense {

template <ElementType kType, class Half, class Brain>
using OneOf = std::conditional_t<kType == ElementType::f32, float,
                                 std::conditional_t<kType == ElementType::f16, Half, Brain>>;

// As CUTLASS reads it. Both mainloops round a float to TF32.
template <ElementType kType>
using Factor = OneOf<kType, cutlass::half_t, cutlass::bfloat16_t>;

template <ElementType kType>
using Stored = OneOf<kType, __half, __nv_bfloat16>;

}  // namespace dnnshim::convolution::dense
