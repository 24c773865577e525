set(real_headers "")
set(real_library "")
if(DNNSHIM_REAL_CUDNN_IS_OUR_RELEASE)
  set(real_headers ${DNNSHIM_REAL_CUDNN_INCLUDE})
  set(real_library ${DNNSHIM_REAL_CUDNN})
endif()

dnnshim_add_script_test(headers_stand_alone headers_stand_alone.sh)
dnnshim_add_script_test(headers_match_cudnn headers_match_cudnn.sh ${real_headers})
dnnshim_add_script_test(exports_match_table exports.sh table $<TARGET_FILE:cudnn>)
dnnshim_add_script_test(exports_match_cudnn exports.sh cudnn $<TARGET_FILE:cudnn> ${real_library})

find_program(DNNSHIM_PYTHON python3)
if(DNNSHIM_PYTHON)
  add_test(NAME coverage_page_is_current COMMAND ${DNNSHIM_PYTHON} ${PROJECT_SOURCE_DIR}/tools/coverage.py --check)
endif()

dnnshim_add_test(live_queries_test SOURCES live_queries_test.cpp transcript.cpp
  live_descriptors_test.cpp)
target_sources(live_queries_test PRIVATE live_reduction_test.cpp)
target_sources(live_queries_test PRIVATE live_convolution_test.cpp)
target_sources(live_queries_test PRIVATE live_images_test.cpp)
add_dependencies(live_queries_test cudnn)
