#pragma once

#include <cudnn.h>

#include <memory>

#include "core/settings.h"

namespace dnnshim {

namespace cuda {
struct Device;
}

struct Handle {
  Settings settings;
  cudaStream_t stream = nullptr;
  // Null on the CPU backend. Unlike unique_ptr, shared_ptr can own a type that this layer cannot see.
  std::shared_ptr<const cuda::Device> device;
};

}  // namespace dnnshim

// What a cudnnHandle_t points to.
struct cudnnContext : dnnshim::Handle {};
