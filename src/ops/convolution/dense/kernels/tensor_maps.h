#pragma once

#include <cuda.h>

#include "core/status.h"

// The driver's calls that describe a tensor to Hopper's copy engine, for CUTLASS to use. Left to itself it
// would look them up at each use, or link the driver, and print a failure. These keep the failure for
// `take_failure`, and report success.
namespace dnnshim::convolution::dense::tensor_maps {

CUresult encode_tiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                      const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill);

CUresult encode_im2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                       const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower_corner,
                       const int* upper_corner, cuuint32_t channels, cuuint32_t pixels,
                       const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill);

CUresult driver_version(int* version);

// The first failure on this thread since the last call.
Status take_failure();

}  // namespace dnnshim::convolution::dense::tensor_maps
