#include "cuda/launch.h"

#include <cuda.h>
#include <dlfcn.h>

#include <atomic>

namespace dnnshim::cuda {
namespace {

// What every kernel gets without asking, less room for static shared memory.
constexpr int kDefaultSharedBytes = 46 * 1024;

using DriverLaunch = decltype(&cuLaunchKernelEx);

// The runtime's own launch costs a quarter of a microsecond more, which is more than all our planning.
// It has loaded the driver by the time a handle exists. No lock: a thread inside dlopen may be calling us.
DriverLaunch find_driver_launch() {
  static constinit std::atomic<DriverLaunch> known = nullptr;
  if (const DriverLaunch earlier = known.load(std::memory_order_acquire)) return earlier;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver != nullptr) known = reinterpret_cast<DriverLaunch>(dlsym(driver, "cuLaunchKernelEx"));
  return known;
}

cudaError_t launch_through_driver(cudaKernel_t kernel, const LaunchShape& shape, void** arguments,
                                  cudaStream_t stream) {
  const DriverLaunch driver_launch = find_driver_launch();
  if (driver_launch == nullptr) return cudaErrorInsufficientDriver;

  CUlaunchAttribute attribute{};
  if (shape.cooperative) {
    attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attribute.value.cooperative = 1;
  } else {
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
  }
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(shape.blocks),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(shape.threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(shape.shared_bytes),
                              .hStream = stream,
                              .attrs = &attribute,
                              .numAttrs = shape.cooperative || shape.cluster_blocks > 1 ? 1U : 0U};
  // The driver takes a context-free kernel for a function, and numbers its errors as the runtime does.
  return static_cast<cudaError_t>(
      driver_launch(&config, reinterpret_cast<CUfunction>(kernel), arguments, nullptr));
}

cudaError_t unlock(const void* function, const cudaFuncAttributes& attributes, const DeviceFacts& facts) {
  const cudaError_t error =
      cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           facts.shared_bytes_per_block - static_cast<int>(attributes.sharedSizeBytes));
  if (error != cudaSuccess || facts.max_cluster_blocks <= kPortableClusterBlocks) return error;
  return cudaFuncSetAttribute(function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
}

}  // namespace

cudaError_t launch(KernelEntry& kernel, const LaunchShape& shape, void** arguments, const Device& device,
                   cudaStream_t stream) {
  const bool needs_unlocking =
      shape.shared_bytes > kDefaultSharedBytes || shape.cluster_blocks > kPortableClusterBlocks;
  const std::uint64_t device_bit = device.ordinal < 64 ? std::uint64_t{1} << device.ordinal : 0;
  cudaKernel_t handle = kernel.handle.load(std::memory_order_acquire);
  const bool unlocked =
      !needs_unlocking || (kernel.unlocked_devices.load(std::memory_order_acquire) & device_bit) != 0;
  if (handle != nullptr && unlocked &&
      launch_through_driver(handle, shape, arguments, stream) == cudaSuccess) {
    return cudaSuccess;
  }

  // The first launch, or one from a thread with no context yet, or in a new context. Asking the runtime
  // about the kernel makes it set all that up.
  cudaFuncAttributes attributes{};
  cudaError_t error = cudaFuncGetAttributes(&attributes, kernel.function);
  if (error == cudaSuccess && needs_unlocking) error = unlock(kernel.function, attributes, device.facts);
  if (error == cudaSuccess) error = cudaGetKernel(&handle, kernel.function);
  if (error != cudaSuccess) return error;
  kernel.handle.store(handle, std::memory_order_release);
  if (needs_unlocking) kernel.unlocked_devices.fetch_or(device_bit, std::memory_order_release);
  return launch_through_driver(handle, shape, arguments, stream);
}

}  // namespace dnnshim::cuda
