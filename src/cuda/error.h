#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "core/status.h"

namespace dnnshim::cuda {

inline Status to_status(cudaError_t error, cudnnStatus_t code, std::string_view attempt) {
  if (error == cudaSuccess) return {};
  return {code, concat(attempt, ": ", cudaGetErrorString(error))};
}

}  // namespace dnnshim::cuda
