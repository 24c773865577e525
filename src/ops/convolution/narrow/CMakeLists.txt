target_sources(dnnshim_convolution_plan PRIVATE gradient.cpp patch.cpp plan.cpp stencil.cpp)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_convolution_kernels PRIVATE launch.cpp kernels/gradient.cu kernels/stencil.cu)
endif()
