add_library(dnnshim_tensors_plan STATIC rearrangement.cpp)
target_link_libraries(dnnshim_tensors_plan PUBLIC dnnshim_elementwise_plan)

add_library(dnnshim_tensors STATIC arithmetic.cpp descriptors.cpp run.cpp transform.cpp)
target_link_libraries(dnnshim_tensors PRIVATE dnnshim_elementwise dnnshim_tensors_plan)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_tensors PRIVATE kernels.cu)
endif()
