add_subdirectory(plan)
if(DNNSHIM_HAS_CUDA)
  add_subdirectory(kernels)
endif()
