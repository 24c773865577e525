target_sources(dnnshim_convolution_plan PRIVATE
  chunks.cpp estimate.cpp gemm_builder.cpp placement.cpp plan.cpp plan_split.cpp schedule.cpp tiling.cpp wgrad.cpp)
if(NOT DNNSHIM_HAS_CUDA)
  return()
endif()
target_sources(dnnshim_convolution_kernels PRIVATE launch.cpp kernels/params.cpp)
if(NOT DNNSHIM_HAS_CUTLASS)
  target_compile_definitions(dnnshim_convolution_plan PUBLIC DNNSHIM_LACKS_CUTLASS)
  return()
endif()

# A file holds one mainloop and one operator. Its kernels share most of their templates, which take most of the time.
function(dnnshim_add_mainloop name)
  add_library(dnnshim_dense_${name} OBJECT)
  dnnshim_instantiate(dnnshim_dense_${name} ops/convolution/dense/kernels/${name}.cuh
    dnnshim::convolution::dense::launch_gemm "Mainloop::${name}, Operator::fprop" "Mainloop::${name}, Operator::wgrad")
  target_link_libraries(dnnshim_dense_${name} PRIVATE dnnshim_headers dnnshim_cutlass)
  target_sources(dnnshim_convolution_kernels PRIVATE $<TARGET_OBJECTS:dnnshim_dense_${name}>)
endfunction()

dnnshim_add_mainloop(ampere)
if(DNNSHIM_HAS_HOPPER)
  dnnshim_add_mainloop(hopper)
  target_link_libraries(dnnshim_convolution_kernels PRIVATE dnnshim_matrix)
  target_compile_definitions(dnnshim_convolution_kernels PRIVATE DNNSHIM_HAS_HOPPER)
  dnnshim_compile_for_hopper(dnnshim_dense_hopper)
endif()
