#include "cuda/launch.h"

namespace dnnshim::cuda {
namespace {

// What every kernel gets without asking, less room for static shared memory.
constexpr int kDefaultSharedBytes = 46 * 1024;

cudaError_t unlock(const void* function, const DeviceFacts& facts) {
  cudaFuncAttributes attributes{};
  cudaError_t error = cudaFuncGetAttributes(&attributes, function);
  if (error != cudaSuccess) return error;
  error = cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               facts.shared_bytes_per_block - static_cast<int>(attributes.sharedSizeBytes));
  if (error != cudaSuccess || facts.max_cluster_blocks <= kPortableClusterBlocks) return error;
  return cudaFuncSetAttribute(function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
}

cudaError_t launch_as_is(const void* function, const LaunchShape& shape, void** arguments,
                         cudaStream_t stream) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(shape.blocks);
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = stream;
  cudaLaunchAttribute attribute{};
  config.attrs = &attribute;
  if (shape.cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
    config.numAttrs = 1;
  } else if (shape.cluster_blocks > 1) {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
    config.numAttrs = 1;
  }
  return cudaLaunchKernelExC(&config, function, arguments);
}

}  // namespace

cudaError_t launch(KernelEntry& kernel, const LaunchShape& shape, void** arguments, const Device& device,
                   cudaStream_t stream) {
  if (shape.shared_bytes <= kDefaultSharedBytes && shape.cluster_blocks <= kPortableClusterBlocks) {
    return launch_as_is(kernel.function, shape, arguments, stream);
  }
  const std::uint64_t device_bit = device.ordinal < 64 ? std::uint64_t{1} << device.ordinal : 0;
  // The permission belongs to a context, so after a device reset a launch fails and we ask again.
  if ((kernel.unlocked_devices.load(std::memory_order_acquire) & device_bit) != 0 &&
      launch_as_is(kernel.function, shape, arguments, stream) == cudaSuccess) {
    return cudaSuccess;
  }
  if (const cudaError_t error = unlock(kernel.function, device.facts); error != cudaSuccess) return error;
  kernel.unlocked_devices.fetch_or(device_bit, std::memory_order_release);
  return launch_as_is(kernel.function, shape, arguments, stream);
}

}  // namespace dnnshim::cuda
