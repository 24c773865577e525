add_library(dnnshim_kernel_cases STATIC cases.cpp)
target_include_directories(dnnshim_kernel_cases PUBLIC ${PROJECT_SOURCE_DIR}/compat_tests)
target_link_libraries(dnnshim_kernel_cases PUBLIC dnnshim_softmax_plan)
set_source_files_properties(plan_walk.cpp trial.cpp PROPERTIES COMPILE_OPTIONS -O2)

dnnshim_add_test(plan_test SOURCES plan_test.cpp plan_walk.cpp LIBRARIES dnnshim_kernel_cases)
if(DNNSHIM_HAS_CUDA)
  dnnshim_add_test(kernel_test SOURCES kernel_test.cpp trial.cpp
                   LIBRARIES dnnshim_kernel_cases dnnshim_softmax_kernels)
endif()
