#include "cuda/device.h"

#include "cuda/error.h"

namespace dnnshim::cuda {
namespace {

constexpr int kLargestClusterBlocks = 16;

// Built like every other kernel, so the driver's answers about it hold for them all.
__global__ void probe() {}

int max_cluster_blocks(int ordinal, const cudaFuncAttributes& code) {
  int has_clusters = 0;
  cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, ordinal);
  if (has_clusters == 0 || code.ptxVersion < 90) return 1;

  cudaLaunchConfig_t config{};
  config.gridDim = kLargestClusterBlocks;
  config.blockDim = 1024;
  int blocks = 0;
  if (cudaFuncSetAttribute(probe, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) != cudaSuccess ||
      cudaOccupancyMaxPotentialClusterSize(&blocks, probe, &config) != cudaSuccess) {
    return 1;
  }
  if (blocks >= kLargestClusterBlocks) return kLargestClusterBlocks;
  return blocks >= kPortableClusterBlocks ? kPortableClusterBlocks : 1;
}

TensorCores tensor_cores(int major, const cudaFuncAttributes& code) {
  if (major == 9 && code.ptxVersion == 90) return TensorCores::hopper;
  return code.ptxVersion >= 80 ? TensorCores::ampere : TensorCores::none;
}

}  // namespace

Status open_current_device(Device& device) {
  int ordinal = 0;
  if (const cudaError_t error = cudaGetDevice(&ordinal); error != cudaSuccess) {
    return to_status(error, CUDNN_STATUS_NOT_INITIALIZED, "no usable GPU");
  }
  cudaFuncAttributes code{};
  if (const cudaError_t error = cudaFuncGetAttributes(&code, probe); error != cudaSuccess) {
    const bool built_for_other_cards = error == cudaErrorNoKernelImageForDevice ||
                                       error == cudaErrorInvalidDeviceFunction ||
                                       error == cudaErrorUnsupportedPtxVersion;
    return to_status(
        error,
        built_for_other_cards ? CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH : CUDNN_STATUS_NOT_INITIALIZED,
        "this build's kernels cannot run on the GPU");
  }

  const auto attribute = [ordinal](cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, ordinal);
    return value;
  };
  device.ordinal = ordinal;
  device.facts = {
      .multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
      .shared_bytes_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
      .shared_bytes_per_multiprocessor = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
      .max_cluster_blocks = max_cluster_blocks(ordinal, code),
      .cooperative_launch = attribute(cudaDevAttrCooperativeLaunch) != 0,
      .tensor_cores = tensor_cores(attribute(cudaDevAttrComputeCapabilityMajor), code),
  };
  return {};
}

int runtime_version() { return CUDART_VERSION; }

}  // namespace dnnshim::cuda
