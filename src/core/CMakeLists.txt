find_package(Threads REQUIRED)
add_library(dnnshim_core STATIC
  driver.cpp environment.cpp listener.cpp settings.cpp tensor_argument.cpp tensor_descriptor.cpp)
target_sources(dnnshim_core PRIVATE words.cpp)
target_sources(dnnshim_core PRIVATE host_image.cpp)
target_link_libraries(dnnshim_core PUBLIC dnnshim_headers Threads::Threads ${CMAKE_DL_LIBS})
