find_program(DNNSHIM_PYTHON python3)
if(NOT DNNSHIM_PYTHON)
  return()
endif()

function(dnnshim_add_sweep name backend)
  add_test(NAME ${name}
    COMMAND ${DNNSHIM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/wrong_arguments.py $<TARGET_FILE:cudnn>)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT DNNSHIM_BACKEND=${backend} SKIP_RETURN_CODE ${DNNSHIM_SKIPPED} TIMEOUT 600)
endfunction()

dnnshim_add_sweep(wrong_arguments cpu)
if(TARGET dnnshim_program)
  dnnshim_add_script_test(wrong_arguments_observed observed.sh ${PROJECT_BINARY_DIR} ${DNNSHIM_PYTHON})
endif()
if(DNNSHIM_HAS_CUDA)
  dnnshim_add_sweep(wrong_arguments_on_gpu cuda)
endif()
