add_library(cudnn SHARED
  boundary.cpp errors.cpp exports.cpp handles.cpp status_name.cpp tensors.cpp versions.cpp)
target_link_libraries(cudnn PRIVATE dnnshim_core dnnshim_forward dnnshim_observe dnnshim_softmax)
target_include_directories(cudnn INTERFACE ${PROJECT_SOURCE_DIR}/include)
if(DNNSHIM_HAS_CUDA)
  target_link_libraries(cudnn PRIVATE dnnshim_cuda)
endif()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cudnn PROPERTIES
  SOVERSION 9
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${version_script})
# The library lives in other programs, so it brings its own runtimes and binds only to its own symbols.
target_link_options(cudnn PRIVATE
  -static-libstdc++ -static-libgcc
  LINKER:--version-script=${version_script} LINKER:-Bsymbolic LINKER:--gc-sections LINKER:--as-needed)
# The real library keeps a pointer to our callback, so we are never unloaded.
target_link_options(cudnn PRIVATE LINKER:-z,nodelete)
# DT_RPATH, unlike DT_RUNPATH, keeps LD_LIBRARY_PATH from giving our own programs NVIDIA's library instead.
target_link_options(cudnn INTERFACE LINKER:--disable-new-dtags)
# Clang leaves a sanitizer's runtime for the executable to supply.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(cudnn PRIVATE LINKER:--no-undefined)
endif()
