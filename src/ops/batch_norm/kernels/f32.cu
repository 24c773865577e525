#include "ops/batch_norm/kernels/kernel.cuh"

namespace dnnshim::batch_norm {

cuda::KernelEntry* find_f32_kernel(Pass pass, const Plan& plan) {
  return find_kernel_of_type<float>(pass, plan);
}

}  // namespace dnnshim::batch_norm
