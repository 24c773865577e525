#include "cuda/launcher.cuh"
#include "ops/convolution/integer/kernel.cuh"
#include "ops/convolution/integer/launch.h"

namespace dnnshim::convolution::integer {

Status launch(const Problem& problem, const Operands& operands, void*, const cuda::Queue& queue) {
  cuda::Launcher launcher(queue.device, queue.stream);
  return launch_with(launcher, problem, operands);
}

}  // namespace dnnshim::convolution::integer
