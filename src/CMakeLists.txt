# Include paths that everything in the project uses.
add_library(dnnshim_headers INTERFACE)
target_include_directories(dnnshim_headers INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
if(DNNSHIM_HAS_CUDA)
  target_include_directories(dnnshim_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
endif()

add_subdirectory(core)
add_subdirectory(cuda)
add_subdirectory(ops/activation)
add_subdirectory(ops/softmax)
add_subdirectory(observe)
add_subdirectory(forward)
add_subdirectory(api)
