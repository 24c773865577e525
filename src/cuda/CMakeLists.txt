if(DNNSHIM_HAS_CUDA)
  add_library(dnnshim_cuda STATIC device.cu launch.cpp)
  target_link_libraries(dnnshim_cuda PUBLIC dnnshim_core CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()
