add_library(dnnshim_batch_norm_plan STATIC builder.cpp candidates.cpp describe.cpp geometry.cpp plan.cpp)
target_link_libraries(dnnshim_batch_norm_plan PUBLIC dnnshim_headers)
