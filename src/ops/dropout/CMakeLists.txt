add_library(dnnshim_dropout_plan STATIC plan.cpp)
target_link_libraries(dnnshim_dropout_plan PUBLIC dnnshim_elementwise_plan)

add_library(dnnshim_dropout STATIC entry_points.cpp)
target_link_libraries(dnnshim_dropout PRIVATE dnnshim_dropout_plan dnnshim_elementwise)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_dropout PRIVATE kernels.cu)
endif()
