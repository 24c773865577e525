target_sources(dnnshim_convolution_plan PRIVATE plan.cpp)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_convolution_kernels PRIVATE launch.cpp)
endif()
