add_library(dnnshim_attention_plan STATIC hopper/plan.cpp plan.cpp routing_policy.cpp)
target_link_libraries(dnnshim_attention_plan PUBLIC dnnshim_headers)
if(DNNSHIM_HAS_CUDA)
  add_library(dnnshim_attention STATIC kernels/launch.cpp)
  target_link_libraries(dnnshim_attention PUBLIC dnnshim_attention_plan dnnshim_cuda)
  dnnshim_instantiate(dnnshim_attention ops/attention/kernels/find_kernel.cuh dnnshim::attention::find_kernel
    ElementType::f16 ElementType::bf16)
endif()
if(DNNSHIM_HAS_WGMMA)
  dnnshim_add_wgmma_kernels(dnnshim_attention ops/attention/hopper/launch.cuh dnnshim::attention::hopper::launch
    "ElementType::f16, false" "ElementType::f16, true" "ElementType::bf16, false" "ElementType::bf16, true")
endif()
