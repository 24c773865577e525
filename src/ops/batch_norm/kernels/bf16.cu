#include "ops/batch_norm/kernels/kernel.cuh"

namespace dnnshim::batch_norm {

cuda::KernelEntry* find_bf16_kernel(Pass pass, const Plan& plan) {
  return find_kernel_of_type<__nv_bfloat16>(pass, plan);
}

}  // namespace dnnshim::batch_norm
