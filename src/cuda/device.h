#pragma once

#include "core/device_facts.h"
#include "core/status.h"

namespace dnnshim::cuda {

// Larger clusters must be asked for, and not every card has them.
inline constexpr int kPortableClusterBlocks = 8;

struct Device {
  int ordinal = 0;
  DeviceFacts facts;
};

// Describes the calling thread's current GPU. Fails, naming the cause, where our kernels cannot run.
Status open_current_device(Device& device);

// The version of the CUDA runtime that is linked in.
int runtime_version();

}  // namespace dnnshim::cuda
