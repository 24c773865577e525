#include <cstddef>

#include "library/fixtures.h"

// A sanitizer brings a malloc of its own.
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

namespace {
thread_local int allocations = 0;
}

extern "C" void* __libc_malloc(std::size_t bytes);

// The library has its own operator new, so allocations are counted beneath it.
extern "C" __attribute__((visibility("default"))) void* malloc(std::size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}

namespace dnnshim::test {
namespace {

TEST_CASE("Calls that succeed allocate nothing") {
  const CpuHandle handle;
  cudnnTensorDescriptor_t tensor = nullptr;
  std::array<float, 4> x{};

  allocations = 0;
  cudnnCreateTensorDescriptor(&tensor);
  const int by_create = allocations;
  const std::array statuses{
      cudnnSetStream(handle, nullptr),
      cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 4, 1, 1),
      cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, tensor, x.data(),
                          &kZero, tensor, x.data()),
      cudnnSoftmaxBackward(handle, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, tensor, x.data(),
                           tensor, x.data(), &kZero, tensor, x.data()),
      cudnnDestroyTensorDescriptor(tensor)};
  const int by_the_rest = allocations - by_create;

  CHECK(by_create == 1);
  CHECK(by_the_rest == 0);
  for (const cudnnStatus_t status : statuses) CHECK(status == CUDNN_STATUS_SUCCESS);
}

}  // namespace
}  // namespace dnnshim::test

#endif
