add_library(dnnshim_local_norm_plan STATIC plan.cpp)
target_link_libraries(dnnshim_local_norm_plan PUBLIC dnnshim_headers)

add_library(dnnshim_local_norm STATIC cpu.cpp descriptor.cpp entry_points.cpp)
target_link_libraries(dnnshim_local_norm PUBLIC dnnshim_core)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_local_norm PRIVATE kernels/launch.cu)
  target_link_libraries(dnnshim_local_norm PRIVATE dnnshim_cuda dnnshim_local_norm_plan)
endif()
