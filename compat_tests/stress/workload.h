#pragma once

#include <cudnn.h>

#include <cstddef>
#include <functional>
#include <vector>

namespace dnnshim::stress {

// The input's size, and the most that one step writes.
inline constexpr std::size_t kElements = 1 << 21;
inline constexpr std::size_t kWorkspaceBytes = 64 << 20;

// On the host for the CPU backend, and else on the GPU.
struct Buffers {
  const float* x;
  float* y;  // holds a copy of x before the step
  void* workspace;
};

struct Step {
  const char* name;
  std::function<cudnnStatus_t(cudnnHandle_t, const Buffers&)> call;
};

// A call for each way in which kernels share something: clusters, a workspace, or scratch.
// All threads read the same descriptors.
const std::vector<Step>& steps();

const std::vector<float>& input();

// What the CPU backend leaves in y, one step after another.
std::vector<float> expected_results();

}  // namespace dnnshim::stress
