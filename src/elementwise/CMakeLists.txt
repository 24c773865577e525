add_library(dnnshim_elementwise_plan STATIC layout.cpp plan.cpp)
target_link_libraries(dnnshim_elementwise_plan PUBLIC dnnshim_headers)

add_library(dnnshim_elementwise STATIC arguments.cpp cpu.cpp)
target_link_libraries(dnnshim_elementwise PUBLIC dnnshim_core dnnshim_elementwise_plan)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_elementwise PRIVATE launch.cpp transposes.cu)
  target_link_libraries(dnnshim_elementwise PUBLIC dnnshim_cuda)
  # A formula is compiled into several kernels, and must give the same bits in each.
  target_compile_options(dnnshim_elementwise PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
endif()
