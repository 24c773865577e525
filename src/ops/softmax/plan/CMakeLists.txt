add_library(dnnshim_softmax_plan STATIC builders.cpp candidates.cpp describe.cpp geometry.cpp plan.cpp)
target_link_libraries(dnnshim_softmax_plan PUBLIC dnnshim_headers)
