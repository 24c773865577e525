#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "core/status.h"

namespace dnnshim::cuda {

inline Status to_status(cudaError_t error, cudnnStatus_t code, std::string_view attempt) {
  if (error == cudaSuccess) return {};
  return {code, concat(attempt, ": ", cudaGetErrorString(error))};
}

inline Status launch_status(cudaError_t error) {
  return to_status(error, CUDNN_STATUS_EXECUTION_FAILED_CUDART, "the kernel did not launch");
}

}  // namespace dnnshim::cuda
