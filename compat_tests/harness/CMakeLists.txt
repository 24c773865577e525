if(NOT TARGET dnnshim_program)
  return()
endif()

add_library(planted MODULE planted_library.cpp)
target_link_libraries(planted PRIVATE dnnshim_headers cudnn ${CMAKE_DL_LIBS})
set_target_properties(planted PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(harness_test_support STATIC program.cpp)
target_link_libraries(harness_test_support PUBLIC dnnshim_test_support dnnshim_harness)
target_compile_definitions(harness_test_support PRIVATE DNNSHIM_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
add_dependencies(harness_test_support dnnshim_program planted)

# Catch2's macros compile fastest unoptimised, and these tests spend their time in the product.
add_compile_options(-O0)
dnnshim_add_test(harness_parts_test SOURCES problems_test.cpp judging_test.cpp decoding_test.cpp spool_test.cpp
  files_test.cpp tensor_view_test.cpp
  LIBRARIES harness_test_support)
dnnshim_add_test(harness_program_test SOURCES faults_test.cpp commands_test.cpp workload_time_test.cpp
  LIBRARIES harness_test_support)
dnnshim_add_test(harness_page_test SOURCES page_test.cpp LIBRARIES harness_test_support)
dnnshim_add_script_test(harness_hints hints.sh ${PROJECT_BINARY_DIR})
dnnshim_add_script_test(harness_limits limits.sh ${PROJECT_BINARY_DIR})
dnnshim_add_script_test(harness_outputs outputs.sh ${PROJECT_BINARY_DIR})
dnnshim_add_script_test(harness_flat_memory flat_memory.sh ${PROJECT_BINARY_DIR})

# The CPU backend against the recording of real cuDNN. The margin is for plan boundaries that tuning has
# moved since the recording was made: those lengths are judged by the referee alone.
add_test(NAME harness_softmax_suite
  COMMAND dnnshim_program diff --baseline recorded --candidate shim-cpu --min-coverage 70)
add_test(NAME harness_reduction_suite
  COMMAND dnnshim_program diff --baseline recorded --candidate shim-cpu --suite reduction --min-coverage 90)
add_test(NAME harness_image_suites
  COMMAND dnnshim_program diff --baseline recorded --candidate shim-cpu --min-coverage 95
          --suite pooling --suite local-norm --suite spatial-transformer)
add_test(NAME harness_batch_norm_suite
  COMMAND dnnshim_program diff --baseline recorded --candidate shim-cpu --suite batch-norm --min-coverage 95)
add_test(NAME harness_convolution_suite
  COMMAND dnnshim_program diff --baseline recorded --candidate shim-cpu --suite convolution-legacy --min-coverage 99)
add_test(NAME harness_elementwise_suites COMMAND dnnshim_program diff --baseline recorded --candidate shim-cpu
  --suite tensors --suite activation --suite dropout --min-coverage 99)

# Every family against its referee, at sizes that a sanitizer can afford.
add_test(NAME harness_small_problems
  COMMAND dnnshim_program diff --baseline shim-cpu --candidate shim-cpu --random 300 --max-elements 300)

if(DNNSHIM_HAS_CUDA)
  add_test(NAME harness_repro_compiles COMMAND sh -c
    [["$0" repro softmax_backward type=bf16 dims=2x3x4x5 dx.strides=160x20x5x1 beta=1 -o repro.cu && "$1" -c repro.cu -I "$2"]]
    $<TARGET_FILE:dnnshim_program> ${CMAKE_CUDA_COMPILER} ${PROJECT_SOURCE_DIR}/include)
endif()

# Two wrong sides would not count as identical.
add_test(NAME referee_on_int8_convolution
  COMMAND dnnshim_program diff --baseline shim-cpu --candidate shim-cpu --suite convolution-int8 --filter bias_activation)
set_tests_properties(referee_on_int8_convolution PROPERTIES PASS_REGULAR_EXPRESSION "\n32 identical;")
