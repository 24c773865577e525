add_library(dnnshim_kernel_cases STATIC
  batch_norm/cases.cpp convolution/cases.cpp convolution/dense_cases.cpp convolution/dense_host.cpp
  convolution/halo_cases.cpp softmax/cases.cpp)
target_include_directories(dnnshim_kernel_cases PUBLIC ${PROJECT_SOURCE_DIR}/compat_tests)
target_link_libraries(dnnshim_kernel_cases PUBLIC dnnshim_core dnnshim_plans)
set_source_files_properties(convolution/dense_host.cpp softmax/plan_check.cpp softmax/trial.cpp
  PROPERTIES COMPILE_OPTIONS -O2)

dnnshim_add_test(plan_test
  SOURCES batch_norm/plan_test.cpp softmax/plan_test.cpp softmax/plan_check.cpp reduction/plan_test.cpp
    pooling/plan_test.cpp elementwise/plan_test.cpp convolution/plan_test.cpp convolution/depthwise_plan_test.cpp
    convolution/narrow_test.cpp convolution/dense_plan_test.cpp convolution/route_test.cpp
    convolution/sliced_test.cpp
  LIBRARIES dnnshim_kernel_cases dnnshim_convolution)

dnnshim_add_emulated(emulated_convolution SOURCES convolution/emulated_halo.cpp convolution/emulated_runs.cpp
  convolution/emulated_integer.cpp
  LIBRARIES dnnshim_kernel_cases)
dnnshim_add_test(emulated_convolution_test SOURCES convolution/halo_test.cpp convolution/runs_test.cpp
  convolution/integer_test.cpp
  LIBRARIES emulated_convolution dnnshim_convolution)
if(NOT DNNSHIM_HAS_CUDA)
  return()
endif()

dnnshim_add_test(kernel_test
  SOURCES batch_norm/kernel_test.cpp batch_norm/trial.cpp softmax/kernel_test.cpp softmax/trial.cpp
    reduction/kernel_test.cpp convolution/kernel_test.cpp
  LIBRARIES dnnshim_kernel_cases dnnshim_convolution_kernels dnnshim_operations)
if(DNNSHIM_HAS_CUTLASS)
  target_sources(kernel_test PRIVATE convolution/dense_kernel_test.cpp convolution/halo_kernel_test.cpp)
endif()

foreach(family convolution elementwise)
  dnnshim_add_test(${family}_gpu_test SOURCES ${family}/gpu_test.cpp LIBRARIES cudnn CUDA::cudart_static)
  target_compile_options(${family}_gpu_test PRIVATE -O0)
endforeach()
