add_library(dnnshim_softmax_plan STATIC
  builders.cpp candidates.cpp choose_columns.cpp choose_rows.cpp describe.cpp geometry.cpp plan.cpp)
target_link_libraries(dnnshim_softmax_plan PUBLIC dnnshim_headers)
