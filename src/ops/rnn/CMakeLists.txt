dnnshim_add_operation(
  PLAN plan.cpp reference.cpp
  HOST check.cpp cpu.cpp descriptors.cpp entry_points.cpp route.cpp
  CUDA kernels/launch.cu)
if(DNNSHIM_HAS_WGMMA)
  dnnshim_add_wgmma_kernels(dnnshim_rnn matrix/launch_gemm.cuh dnnshim::matrix::multiply_on_wgmma
    __half __nv_bfloat16 float)
endif()
