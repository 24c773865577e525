option(DNNSHIM_LATER_FUNCTIONS "Also export, and forward, the functions that cuDNN has added since 9.19" OFF)

add_library(dnnshim_api OBJECT
  boundary.cpp dropout.cpp errors.cpp exports.cpp handles.cpp status_name.cpp tensors.cpp versions.cpp)
target_link_libraries(dnnshim_api PUBLIC dnnshim_core dnnshim_forward dnnshim_observe dnnshim_softmax)
target_link_libraries(dnnshim_api PUBLIC dnnshim_batch_norm)
target_link_libraries(dnnshim_api PUBLIC dnnshim_convolution)
target_link_libraries(dnnshim_api PUBLIC dnnshim_reduction)
target_link_libraries(dnnshim_api PUBLIC dnnshim_activation dnnshim_dropout dnnshim_tensors)
target_link_libraries(dnnshim_api PUBLIC dnnshim_local_norm dnnshim_pooling dnnshim_spatial_transformer)
if(DNNSHIM_HAS_CUDA)
  target_link_libraries(dnnshim_api PUBLIC dnnshim_cuda)
endif()

# dnnshim_add_cudnn(<target> <folder> <with later functions>) builds <folder>/libcudnn.so.9.
function(dnnshim_add_cudnn target folder with_later_functions)
  set(api ${PROJECT_SOURCE_DIR}/src/api)
  add_library(${target} SHARED $<$<BOOL:${with_later_functions}>:${api}/later.cpp>)
  target_link_libraries(${target} PRIVATE dnnshim_api)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME cudnn SOVERSION 9 LIBRARY_OUTPUT_DIRECTORY ${folder} LINK_DEPENDS ${api}/exports.map)
  # The library lives in other programs, so it brings its own runtimes and binds only to its own symbols.
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc
    LINKER:--version-script=${api}/exports.map LINKER:-Bsymbolic LINKER:--gc-sections LINKER:--as-needed)
  # The real library keeps a pointer to our callback, so we are never unloaded.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  # DT_RPATH, unlike DT_RUNPATH, keeps LD_LIBRARY_PATH from giving our own programs NVIDIA's library instead.
  target_link_options(${target} INTERFACE LINKER:--disable-new-dtags)
  # Clang leaves a sanitizer's runtime for the executable to supply.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

dnnshim_add_cudnn(cudnn ${PROJECT_BINARY_DIR}/lib ${DNNSHIM_LATER_FUNCTIONS})
