#pragma once

#include <cudnn.h>

#include <ctime>

namespace dnnshim {

// What the program gave to cudnnSetCallback.
struct Listener {
  unsigned mask = 0;  // 0 until then
  void* user_data = nullptr;
  cudnnCallback_t callback = nullptr;
  std::time_t since = 0;
};

Listener current_listener();
void set_listener(const Listener& listener);

}  // namespace dnnshim
