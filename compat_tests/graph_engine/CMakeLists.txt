dnnshim_add_emulated(emulated_engine SOURCES emulated_attention.cpp emulated_engine.cpp
  LIBRARIES dnnshim_graph_plan dnnshim_convolution emulated_convolution)

if(NOT TARGET dnnshim_program)
  return()
endif()

dnnshim_add_test(graph_engine_test SOURCES attention_engine_test.cpp attention_results.cpp graph_run.cpp
  int8_convolution_test.cpp norm_engine_test.cpp plain_engine_test.cpp referee_test.cpp wgmma_attention_test.cpp
  LIBRARIES emulated_engine dnnshim_batch_norm dnnshim_harness)
target_compile_options(graph_engine_test PRIVATE -O0)

# Through the C ABI, where the convolution engines take the graphs that they match.
add_test(NAME harness_graph_suite
  COMMAND dnnshim_program diff --baseline shim-cpu --candidate shim-cpu --family graph --random 300)
