add_library(dnnshim_softmax_kernels STATIC launch.cpp bf16.cu f16.cu f32.cu f64.cu int8.cu)
target_link_libraries(dnnshim_softmax_kernels PUBLIC dnnshim_cuda dnnshim_softmax_plan)
