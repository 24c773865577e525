add_library(dnnshim_convolution STATIC check.cpp cpu.cpp descriptor.cpp entry_points.cpp run.cpp search.cpp)
target_link_libraries(dnnshim_convolution PUBLIC dnnshim_core)
