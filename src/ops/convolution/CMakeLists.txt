# Each method's folder adds its pure sources to the first target and, with CUDA, its kernels to the second.
add_library(dnnshim_convolution_plan STATIC
  bias_plan.cpp cudnn_time.cpp methods.cpp precision.cpp routing_policy.cpp)
target_link_libraries(dnnshim_convolution_plan PUBLIC dnnshim_headers)
if(DNNSHIM_HAS_CUDA)
  add_library(dnnshim_convolution_kernels STATIC gpu.cpp gpu_timing.cpp split_k.cu
    bias_gradient.cu im2col.cu)
  target_link_libraries(dnnshim_convolution_kernels PUBLIC dnnshim_convolution_plan dnnshim_cuda)
endif()

add_subdirectory(dense)
add_subdirectory(depthwise)
add_subdirectory(general)
add_subdirectory(halo)
add_subdirectory(implicit_gemm)
add_subdirectory(integer)
add_subdirectory(narrow)
add_subdirectory(sliced)

add_library(dnnshim_convolution STATIC
  algorithms.cpp check.cpp cpu.cpp entry_points.cpp route.cpp run.cpp search.cpp trials.cpp)
target_link_libraries(dnnshim_convolution PUBLIC dnnshim_core dnnshim_convolution_plan)
if(DNNSHIM_HAS_CUDA)
  target_link_libraries(dnnshim_convolution PRIVATE dnnshim_convolution_kernels)
endif()
