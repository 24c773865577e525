#pragma once

#include <cudnn.h>

#include <memory>

#include "core/driver.h"
#include "core/settings.h"
#include "core/twin.h"

namespace dnnshim {

namespace cuda {
struct Device;
}

struct Handle {
  Settings settings;
  cudaStream_t stream = nullptr;
  // Null where we run no kernels. Unlike unique_ptr, shared_ptr can own a type that this layer cannot see.
  std::shared_ptr<const cuda::Device> device;
  driver::Context context = nullptr;       // current when the handle was created, and where its twin belongs
  bool forwards_whole_gpu_work = false;    // the GPU is shared, and there is a real library
  bool (*finds_real_library)() = nullptr;  // loads it if need be, and always gives the same answer
  Twin<cudnnHandle_t> twin;
};

}  // namespace dnnshim

// What a cudnnHandle_t points to.
struct cudnnContext : dnnshim::Handle {};
