add_library(dnnshim_pooling_plan STATIC plan.cpp plan_bands.cpp plan_halving.cpp plan_tiles.cpp)
target_link_libraries(dnnshim_pooling_plan PUBLIC dnnshim_headers)

add_library(dnnshim_pooling STATIC cpu.cpp descriptor.cpp entry_points.cpp)
target_link_libraries(dnnshim_pooling PUBLIC dnnshim_core)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_pooling PRIVATE kernels/launch.cu)
  target_link_libraries(dnnshim_pooling PRIVATE dnnshim_cuda dnnshim_pooling_plan)
endif()
