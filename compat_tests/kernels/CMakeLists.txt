add_library(dnnshim_kernel_cases STATIC batch_norm/cases.cpp softmax/cases.cpp)
target_include_directories(dnnshim_kernel_cases PUBLIC ${PROJECT_SOURCE_DIR}/compat_tests)
target_link_libraries(dnnshim_kernel_cases PUBLIC dnnshim_core dnnshim_batch_norm_plan dnnshim_softmax_plan)
set_source_files_properties(softmax/plan_walk.cpp softmax/trial.cpp PROPERTIES COMPILE_OPTIONS -O2)

dnnshim_add_test(plan_test SOURCES batch_norm/plan_test.cpp softmax/plan_test.cpp softmax/plan_walk.cpp
                 LIBRARIES dnnshim_kernel_cases)
target_sources(plan_test PRIVATE reduction/plan_test.cpp)
target_link_libraries(plan_test PRIVATE dnnshim_reduction_plan)
target_sources(plan_test PRIVATE pooling/plan_test.cpp)
target_link_libraries(plan_test PRIVATE dnnshim_pooling_plan)
if(DNNSHIM_HAS_CUDA)
  dnnshim_add_test(kernel_test
                   SOURCES batch_norm/kernel_test.cpp batch_norm/trial.cpp softmax/kernel_test.cpp softmax/trial.cpp
                   LIBRARIES dnnshim_kernel_cases dnnshim_batch_norm_kernels dnnshim_softmax_kernels)
  target_sources(kernel_test PRIVATE reduction/kernel_test.cpp)
  target_link_libraries(kernel_test PRIVATE dnnshim_reduction)
endif()

target_sources(plan_test PRIVATE elementwise/plan_test.cpp)
target_link_libraries(plan_test PRIVATE dnnshim_tensors_plan)
if(DNNSHIM_HAS_CUDA)
  dnnshim_add_test(elementwise_gpu_test SOURCES elementwise/gpu_test.cpp LIBRARIES cudnn CUDA::cudart_static)
  target_compile_options(elementwise_gpu_test PRIVATE -O0)
endif()
