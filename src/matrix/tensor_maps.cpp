#include "matrix/tensor_maps.h"

#include <cuda_runtime_api.h>

#include <utility>

#include "cuda/driver_call.h"

namespace dnnshim::matrix {
namespace {

thread_local CUresult failure = CUDA_SUCCESS;

int installed_version() {
  static const int version = [] {
    int found = 0;
    cudaDriverGetVersion(&found);
    return found;
  }();
  return version;
}

// Drivers up to 13.1 set a bit in the tensor map that is unsafe for tensors under 128 KiB. CUTLASS clears it
// from 4.3.5 on, and this does so for the releases before.
void fix_small_tensor_map(CUtensorMap& map, cuuint32_t rank, const cuuint64_t* sizes,
                          const cuuint64_t* strides) {
  cuuint64_t bytes = sizes[0];
  for (cuuint32_t d = 1; d < rank; ++d) bytes += (sizes[d] - 1) * strides[d - 1];
  if (installed_version() <= 13010 && bytes < cuuint64_t{128} * 1024) map.opaque[1] &= ~(cuuint64_t{1} << 21);
}

template <class Function, class... Rest>
CUresult encode_with(Function function, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                     void* data, const cuuint64_t* sizes, const cuuint64_t* strides, Rest... rest) {
  const auto attempt = [&] {
    return static_cast<CUresult>(function(map, type, rank, data, sizes, strides, rest...));
  };
  CUresult result = attempt();
  // A new thread has no context until the runtime gives it one.
  int device = 0;
  if (result == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess &&
      cudaSetDevice(device) == cudaSuccess) {
    result = attempt();
  }
  if (result == CUDA_SUCCESS) fix_small_tensor_map(*map, rank, sizes, strides);
  if (failure == CUDA_SUCCESS) failure = result;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult encode_tiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                      const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode_with(DNNSHIM_DRIVER(cuTensorMapEncodeTiled), map, type, rank, data, sizes, strides, box,
                     steps, interleave, swizzle, promotion, fill);
}

CUresult encode_im2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                       const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower_corner,
                       const int* upper_corner, cuuint32_t channels, cuuint32_t pixels,
                       const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode_with(DNNSHIM_DRIVER(cuTensorMapEncodeIm2col), map, type, rank, data, sizes, strides,
                     lower_corner, upper_corner, channels, pixels, steps, interleave, swizzle, promotion,
                     fill);
}

CUresult driver_version(int* version) {
  *version = installed_version();
  return CUDA_SUCCESS;
}

Status take_tensor_map_failure() {
  const CUresult result = std::exchange(failure, CUDA_SUCCESS);
  if (result == CUDA_SUCCESS) return {};
  return {CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER,
          concat("the driver could not describe a tensor to TMA: error ", static_cast<int>(result))};
}

Status encode(const TensorBox& box, TensorMap& map) {
  static_assert(sizeof(TensorMap) == sizeof(CUtensorMap) && alignof(TensorMap) >= alignof(CUtensorMap));
  std::array<cuuint64_t, kBoxRank> sizes{};
  std::array<cuuint64_t, kBoxRank> strides{};
  std::array<cuuint32_t, kBoxRank> sides{};
  constexpr std::array<cuuint32_t, kBoxRank> kSteps{1, 1, 1, 1, 1};
  for (int d = 0; d < kBoxRank; ++d) {
    sizes[d] = box.sizes[d];
    strides[d] = box.sizes[d] == 1 ? kVectorBytes : box.strides[d] * size_of(box.type);
    sides[d] = box.box[d];
  }
  const CUtensorMapSwizzle swizzle = box.swizzle_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : box.swizzle_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                     : box.swizzle_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                               : CU_TENSOR_MAP_SWIZZLE_NONE;
  const CUtensorMapDataType type = box.type != ElementType::f32 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                   : box.rounds_f32             ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                                                : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  encode_tiled(reinterpret_cast<CUtensorMap*>(&map), type, kBoxRank, const_cast<void*>(box.data),
               sizes.data(), strides.data() + 1, sides.data(), kSteps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
               swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return take_tensor_map_failure();
}

}  // namespace dnnshim::matrix
