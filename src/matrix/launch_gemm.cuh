#pragma once

#include "cuda/launcher.cuh"
#include "matrix/gemm.cuh"

namespace dnnshim::matrix {

template <class T>
Status multiply_on_wgmma(const Gemm<void, float>& gemm, const cuda::Queue& queue) {
  cuda::Launcher launcher(queue.device, queue.stream);
  return launch_wgmma_gemm<T>(gemm, launcher);
}

}  // namespace dnnshim::matrix
