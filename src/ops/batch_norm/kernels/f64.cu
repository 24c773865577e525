#include "ops/batch_norm/kernels/kernel.cuh"

namespace dnnshim::batch_norm {

cuda::KernelEntry* find_f64_kernel(Pass pass, const Plan& plan) {
  return find_kernel_of_type<double>(pass, plan);
}

}  // namespace dnnshim::batch_norm
