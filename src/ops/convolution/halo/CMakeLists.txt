target_sources(dnnshim_convolution_plan PRIVATE
  estimate.cpp fprop.cpp patch.cpp plan.cpp tiles.cpp wgrad.cpp wgrad_inputs.cpp)
if(DNNSHIM_HAS_CUDA)
  target_sources(dnnshim_convolution_kernels PRIVATE launch.cpp)
endif()
if(DNNSHIM_HAS_WGMMA)
  dnnshim_add_wgmma_kernels(dnnshim_convolution_kernels ops/convolution/halo/kernels/launch_kernel.cuh
    dnnshim::convolution::halo::launch_kernel
    "ElementType::f16, FpropPlan" "ElementType::bf16, FpropPlan" "ElementType::f32, FpropPlan"
    "ElementType::f16, WgradPlan" "ElementType::bf16, WgradPlan" "ElementType::f32, WgradPlan")
endif()
