add_library(dnnshim_reduction_plan STATIC plan/choose.cpp plan/plan.cpp)
target_link_libraries(dnnshim_reduction_plan PUBLIC dnnshim_headers)

add_library(dnnshim_reduction STATIC check.cpp cpu.cpp entry_points.cpp)
target_link_libraries(dnnshim_reduction PUBLIC dnnshim_core dnnshim_reduction_plan)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_reduction PRIVATE kernels/kernels.cu kernels/launch.cpp)
  target_link_libraries(dnnshim_reduction PUBLIC dnnshim_cuda)
endif()
