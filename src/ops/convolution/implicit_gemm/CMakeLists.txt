target_sources(dnnshim_convolution_plan PRIVATE fold.cpp geometry.cpp layouts.cpp)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_convolution_kernels PRIVATE launch_gather.cu)
endif()
