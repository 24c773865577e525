# Against our own headers, this needs neither CUDA nor cuDNN.
add_executable(ten_logits ten_logits.c)
target_link_libraries(ten_logits PRIVATE cudnn ${CMAKE_DL_LIBS})
file(READ ten_logits.txt cudnn_answers)
string(REPLACE "." "\\." cudnn_answers "${cudnn_answers}")
add_test(NAME ten_logits COMMAND ten_logits)
set_tests_properties(ten_logits PROPERTIES
  ENVIRONMENT "DNNSHIM_BACKEND=cpu;DNNSHIM_SOFTMAX=default"
  PASS_REGULAR_EXPRESSION "${cudnn_answers}")

set(drop_in_arguments ${PROJECT_BINARY_DIR} ${DNNSHIM_REAL_CUDNN} ${DNNSHIM_REAL_CUDNN_INCLUDE})
dnnshim_add_script_test(drop_in_on_cpu drop_in.sh cpu ${drop_in_arguments})
if(DNNSHIM_HAS_CUDA)
  dnnshim_add_script_test(drop_in_on_gpu drop_in.sh gpu ${drop_in_arguments})
endif()
