add_library(dnnshim_forward STATIC
  backend.cpp backend_twin.cpp call.cpp callback.cpp carriers.cpp convolution_support.cpp
  decoding.cpp dropout_twin.cpp handle_twin.cpp library_file.cpp loaded_objects.cpp
  mirrors.cpp real_library.cpp search.cpp)
target_link_libraries(dnnshim_forward PUBLIC dnnshim_core dnnshim_graph_api)
