#pragma once

#include <cstddef>

namespace dnnshim::convolution {

// As a caller gives it, with any alignment.
struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

}  // namespace dnnshim::convolution
