#pragma once

#include <cstdio>
#include <cstdlib>

// Ends the program unless the call gives 0, which is success in both CUDA and cuDNN.
#define CHECK(call)                                              \
  if (const int status = (call); status != 0) {                  \
    std::fprintf(stderr, "Failed with %d: %s\n", status, #call); \
    std::exit(1);                                                \
  }
