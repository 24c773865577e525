add_library(dnnshim_core STATIC settings.cpp tensor_descriptor.cpp)
target_link_libraries(dnnshim_core PUBLIC dnnshim_headers)
