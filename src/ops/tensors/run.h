#pragma once

#include "core/descriptors/transform.h"
#include "core/handle.h"
#include "ops/tensors/problem.h"

namespace dnnshim::tensors {

// These choose the backend.
Status run(const Handle& handle, elementwise::Job& job, const Arithmetic& arithmetic);
Status rearrange(const Handle& handle, const elementwise::Job& job, double alpha,
                 const TransformDescriptor& transform, const Shape& source);

Status run_on_gpu(const elementwise::Job& job, const Arithmetic& arithmetic, const cuda::Device& device,
                  cudaStream_t stream);
Status rearrange_on_gpu(const elementwise::Job& job, double alpha, const TransformDescriptor& transform,
                        const Shape& source, const cuda::Device& device, cudaStream_t stream);

}  // namespace dnnshim::tensors
