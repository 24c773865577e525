# The words of a graph's text are the header's own names, so that a new release needs no second list.
set(enums ${PROJECT_SOURCE_DIR}/include/cudnn_graph_enums.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${enums})
set(vocabulary "")
foreach(table_and_pattern
    "Attributes;CUDNN_ATTR_([A-Z0-9_]+)" "Descriptors;CUDNN_BACKEND_([A-Z0-9_]+)_DESCRIPTOR"
    "PointwiseModes;CUDNN_POINTWISE_([A-Z0-9_]+)")
  list(GET table_and_pattern 0 table)
  list(GET table_and_pattern 1 pattern)
  file(STRINGS ${enums} lines REGEX "^ *${pattern} = [0-9]+,")
  string(APPEND vocabulary "constexpr Word k${table}[] = {\n")
  set(last_value "")
  foreach(line IN LISTS lines)
    # An older name for the same value follows it in the header.
    string(REGEX MATCH "= [0-9]+," value "${line}")
    if(value STREQUAL last_value)
      continue()
    endif()
    set(last_value "${value}")
    string(REGEX REPLACE "^ *${pattern} = ([0-9]+),.*" "    {\\2, \"\\1\"},\n" row "${line}")
    string(TOLOWER "${row}" row)
    string(APPEND vocabulary "${row}")
  endforeach()
  string(APPEND vocabulary "};\n")
endforeach()
file(CONFIGURE OUTPUT vocabulary.inc CONTENT "${vocabulary}")

# What a graph is and what it gives, which the harness needs too.
add_library(dnnshim_graph STATIC
  description.cpp engine.cpp estimate.cpp interpreter.cpp names.cpp schema.cpp tensors.cpp text.cpp text_parser.cpp
  vocabulary.cpp
  engines/attention/fused_attention.cpp engines/attention/host_scalars.cpp engines/attention/match_operands.cpp
  engines/attention/match_passes.cpp engines/attention/match_scores.cpp
  lowering/attention.cpp lowering/builder.cpp lowering/composite_attention.cpp lowering/convolution.cpp
  lowering/lower.cpp lowering/norms.cpp lowering/pointwise.cpp lowering/pooling.cpp lowering/random.cpp
  lowering/sums.cpp lowering/tensors.cpp lowering/views.cpp)
target_include_directories(dnnshim_graph PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dnnshim_graph PUBLIC dnnshim_basics)

# Our engines' plans, which are pure.
add_library(dnnshim_graph_plan STATIC
  engines/convolution_step.cpp engines/engines.cpp engines/executable.cpp engines/fused_convolution.cpp engines/norms.cpp
  plain/chain.cpp plain/fusion.cpp plain/plan.cpp plain/product_types.cpp plain/storage.cpp plain/workspace.cpp)
target_link_libraries(dnnshim_graph_plan
  PUBLIC dnnshim_graph dnnshim_core dnnshim_attention_plan dnnshim_convolution_plan dnnshim_layer_norm_plan)

add_library(dnnshim_graph_api STATIC
  descriptors/attributes.cpp descriptors/execute.cpp descriptors/finalize.cpp descriptors/plan_json.cpp
  engines/run.cpp reorder.cpp)
target_link_libraries(dnnshim_graph_api PUBLIC dnnshim_graph_plan dnnshim_batch_norm dnnshim_convolution)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_graph_api PRIVATE plain/launch.cu)
  target_link_libraries(dnnshim_graph_api PUBLIC dnnshim_attention dnnshim_layer_norm dnnshim_cuda)
endif()
