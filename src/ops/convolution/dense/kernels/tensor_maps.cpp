#include "ops/convolution/dense/kernels/tensor_maps.h"

#include <cuda_runtime_api.h>

#include <utility>

namespace dnnshim::convolution::dense::tensor_maps {
namespace {

thread_local CUresult failure = CUDA_SUCCESS;

template <class Function>
Function* find(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, nullptr);
#endif
  return reinterpret_cast<Function*>(function);
}

int installed_version() {
  static const int version = [] {
    int found = 0;
    cudaDriverGetVersion(&found);
    return found;
  }();
  return version;
}

// Drivers up to 13.1 allow the engine a shortcut that is unsafe in tensors under 128 KiB. CUTLASS turns it
// off from 4.3.5 on, and this does so for the releases before.
void forbid_shortcut_if_small(CUtensorMap& map, cuuint32_t rank, const cuuint64_t* sizes,
                              const cuuint64_t* strides) {
  cuuint64_t bytes = sizes[0];
  for (cuuint32_t d = 1; d < rank; ++d) bytes += (sizes[d] - 1) * strides[d - 1];
  if (installed_version() <= 13010 && bytes < cuuint64_t{128} * 1024) map.opaque[1] &= ~(cuuint64_t{1} << 21);
}

template <class Function, class... Rest>
CUresult encode(Function* function, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                const cuuint64_t* sizes, const cuuint64_t* strides, Rest... rest) {
  const auto attempt = [&] {
    return function == nullptr ? CUDA_ERROR_NOT_FOUND
                               : function(map, type, rank, data, sizes, strides, rest...);
  };
  CUresult result = attempt();
  // A new thread has no context until the runtime gives it one.
  int device = 0;
  if (result == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess &&
      cudaSetDevice(device) == cudaSuccess) {
    result = attempt();
  }
  if (result == CUDA_SUCCESS) forbid_shortcut_if_small(*map, rank, sizes, strides);
  if (failure == CUDA_SUCCESS) failure = result;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult encode_tiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                      const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  static auto* const function = find<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  return encode(function, map, type, rank, data, sizes, strides, box, steps, interleave, swizzle, promotion,
                fill);
}

CUresult encode_im2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                       const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower_corner,
                       const int* upper_corner, cuuint32_t channels, cuuint32_t pixels,
                       const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  static auto* const function = find<decltype(cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col");
  return encode(function, map, type, rank, data, sizes, strides, lower_corner, upper_corner, channels, pixels,
                steps, interleave, swizzle, promotion, fill);
}

CUresult driver_version(int* version) {
  *version = installed_version();
  return CUDA_SUCCESS;
}

Status take_failure() {
  const CUresult result = std::exchange(failure, CUDA_SUCCESS);
  if (result == CUDA_SUCCESS) return {};
  return {
      CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER,
      concat("the driver could not describe a tensor to the copy engine: error ", static_cast<int>(result))};
}

}  // namespace dnnshim::convolution::dense::tensor_maps
