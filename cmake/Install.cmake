# The library and its headers go in a private prefix, lib/dnnshim, where no compiler or loader looks unasked.
# It has the shape of a cuDNN archive, so it serves as CUDNN_ROOT, and of the build folder, so the program finds its library.
set(private lib/dnnshim)

install(TARGETS cudnn LIBRARY DESTINATION ${private}/lib)
install(DIRECTORY include/ DESTINATION ${private}/include)

if(TARGET dnnshim_program)
  install(TARGETS dnnshim_program RUNTIME DESTINATION ${private}/bin)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
  file(CREATE_LINK ../${private}/bin/dnnshim ${PROJECT_BINARY_DIR}/package/dnnshim SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/package/dnnshim DESTINATION bin)
endif()
